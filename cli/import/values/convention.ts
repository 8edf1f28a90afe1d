import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { quote } from './cells.js';

export interface Question<Choice> {
  /** Such as "the decimal mark". */
  about: string;
  flag: string;
  choices: readonly Choice[];
  /** What a value means under a choice, or undefined if it is not valid under it. */
  read(text: string, choice: Choice): string | number | undefined;
}

/** Settles one way of reading for a whole table, from the values that can be read in only some of the ways. */
export class Convention<Choice extends string> {
  #possible: readonly Choice[];
  #narrowedBy = '';
  /** By pair of choices: the first value that is valid under both and means two things. */
  readonly #doubts = new Map<string, string>();
  readonly #seen = new Set<string>();

  constructor(
    private readonly table: string,
    private readonly question: Question<Choice>,
    private readonly stated: Choice | undefined,
  ) {
    this.#possible = question.choices;
  }

  observe(text: string, line: number): void {
    if (this.stated || this.#seen.has(text)) return;
    if (this.#seen.size < 20_000) this.#seen.add(text);
    const { choices, read } = this.question;
    const meanings = new Map(choices.map((choice) => [choice, read(text, choice)]));
    if (choices.every((choice) => meanings.get(choice) === undefined)) return;

    const example = (): string => `${quote(text)} on line ${line}`;
    const left = this.#possible.filter((choice) => meanings.get(choice) !== undefined);
    if (left.length === 0) throw this.#unsettled(`${this.#narrowedBy} and ${example()} disagree`, choices);
    if (left.length < this.#possible.length) [this.#possible, this.#narrowedBy] = [left, example()];
    for (const [a, b] of pairs(left)) {
      if (meanings.get(a) !== meanings.get(b) && !this.#doubts.has(a + b)) this.#doubts.set(a + b, example());
    }
  }

  /** Call it after the last row. Throws if the choice matters and is still open. */
  settle(): Choice {
    for (const [a, b] of pairs(this.#possible)) {
      const doubt = this.#doubts.get(a + b);
      if (doubt) throw this.#unsettled(`${doubt} can be read in more than one way`, this.#possible);
    }
    return this.stated ?? (this.#possible[0] as Choice);
  }

  #unsettled(why: string, choices: readonly Choice[]): OrdertallyError {
    const { about, flag } = this.question;
    const flags = choices.map((choice) => `${flag} ${choice.length === 1 ? `'${choice}'` : choice}`);
    return new OrdertallyError(`${this.table} does not settle ${about}: ${why}. Give ${flags.join(' or ')}`);
  }
}

function pairs<T>(items: readonly T[]): [T, T][] {
  return items.flatMap((a, index) => items.slice(index + 1).map((b): [T, T] => [a, b]));
}
