import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { quote } from './cells.js';
import { DATE_ORDERS, type DateOrder, dayReader } from './dates.js';
import { DECIMAL_MARKS, type DecimalMark, readNumber } from './numbers.js';

interface Question<Choice> {
  about: string;
  flag: string;
  choices: readonly Choice[];
  /** What a value means under a choice, or undefined if it is not valid under it. */
  read(text: string, choice: Choice): string | number | undefined;
}

export const DATE_ORDER: Question<DateOrder> = {
  about: 'the order of day, month and year',
  flag: '--date-format',
  choices: DATE_ORDERS,
  read: (text, order) => dayReader(order)(text),
};

export const DECIMAL_MARK: Question<DecimalMark> = {
  about: 'the decimal mark',
  flag: '--decimal-mark',
  choices: DECIMAL_MARKS,
  read: (text, mark) => readNumber(text, mark)?.toString(),
};

/** Settles one way of reading for a whole table, from the values that can be read in only some of the ways. */
export class Convention<Choice extends string> {
  /**
   * The first value seen of each pattern. A pattern has a character for each choice: `-` if the value is invalid under
   * it, else a digit that is the same for choices that give the same meaning.
   */
  readonly #examples = new Map<string, string>();
  readonly #seen = new Set<string>();

  constructor(
    private readonly table: string,
    private readonly question: Question<Choice>,
    private readonly stated: Choice | undefined,
  ) {}

  observe(text: string, line: number): void {
    if (this.stated || this.#seen.has(text)) return;
    if (this.#seen.size < 20_000) this.#seen.add(text);
    const meanings = this.question.choices.map((choice) => this.question.read(text, choice));
    const pattern = meanings.map((each) => (each === undefined ? '-' : meanings.indexOf(each))).join('');
    if (/\d/.test(pattern) && !this.#examples.has(pattern))
      this.#examples.set(pattern, `${quote(text)} on line ${line}`);
  }

  /** Call it after the last row. Throws if the values disagree, or the choice matters and is still open. */
  settle(): Choice {
    const { about, flag, choices } = this.question;
    const stop = (why: string, among: readonly Choice[]): never => {
      const flags = among.map((choice) => `${flag} ${choice.length === 1 ? `'${choice}'` : choice}`);
      throw new OrdertallyError(`${this.table} does not settle ${about}: ${why}. Give ${flags.join(' or ')}`);
    };
    let [possible, narrowedBy] = [choices, ''];
    for (const [pattern, example] of this.#examples) {
      const left = possible.filter((choice) => pattern[choices.indexOf(choice)] !== '-');
      if (left.length === 0) stop(`${narrowedBy} and ${example} disagree`, choices);
      if (left.length < possible.length) [possible, narrowedBy] = [left, example];
    }
    for (const [pattern, example] of this.#examples) {
      const meanings = new Set(possible.map((choice) => pattern[choices.indexOf(choice)]));
      if (meanings.size > 1) stop(`${example} can be read in more than one way`, possible);
    }
    return this.stated ?? (possible[0] as Choice);
  }
}
