import type { Question } from '../ask.js';
import { Answers } from './answers.js';
import type { Market } from './market.js';
import type { Tally } from './tally.js';

const MB = 2 ** 20;
/** Each tally also costs time on every change, so even a small one is charged this much. */
const TALLY_BYTES = 2 * MB;

/**
 * What one kind of asker may keep in use: the tallies' memory for each million products, the text of the answers, and
 * the time in a turn for first answers. What does not fit waits if it is new, and else is dropped, least recent first.
 */
const LIMITS = {
  operator: { tallyBytes: 400 * MB, textBytes: 8 * MB, firstMs: 200 },
  strangers: { tallyBytes: 100 * MB, textBytes: MB, firstMs: 20 },
};

/** A question as Redis lists it. */
export interface Listed {
  text: string;
  answered: boolean;
}

interface Asked {
  text: string;
  question: Question;
  /** The answer in Redis, and the version of the market that it is of. */
  published?: { answer: string; version: number; tallies: Tally[] } | undefined;
}

/** The questions in use of one kind of asker, most recent first. */
export class Desk {
  #asked = new Map<string, Asked>();

  constructor(
    private readonly market: Market,
    readonly asker: keyof typeof LIMITS,
  ) {}

  get size(): number {
    return this.#asked.size;
  }

  /** Whether an answer is missing or old. */
  get isBehind(): boolean {
    return [...this.#asked.values()].some(({ published }) => published?.version !== this.market.version);
  }

  get tallies(): Tally[] {
    return [...this.#asked.values()].flatMap(({ published }) => published?.tallies ?? []);
  }

  list(questions: Listed[]): void {
    const entries = questions.map(({ text, answered }): [string, Asked] => {
      const { question = JSON.parse(text), published } = this.#asked.get(text) ?? {};
      return [text, { text, question, published: answered ? published : undefined }];
    });
    this.#asked = new Map(entries);
  }

  /** The answers that differ from those published, by question. An empty one drops its question, as does naming a seller that has `left`. */
  async answer(left: Set<string>): Promise<Map<string, string>> {
    const { version, rows } = this.market;
    const limits = LIMITS[this.asker];
    const answers = new Answers(this.market, this.asker === 'strangers');
    const [changed, charged, began] = [new Map<string, string>(), new Set<Tally>(), performance.now()];
    let [tallyRoom, textRoom] = [limits.tallyBytes * Math.max(1, rows.count / 1e6), limits.textBytes];

    const all = [...this.#asked.values()];
    const waiting = all.filter(({ published }) => !published).reverse();
    for (const asked of [...waiting, ...all.filter(({ published }) => published)]) {
      const { text, question, published } = asked;
      const isFull = tallyRoom < 0 || textRoom < 0;
      const namesLeft =
        question.kind === 'ranks' && question.products.some(({ sellerId }) => left.has(sellerId));
      if (namesLeft || (published && isFull)) {
        this.#asked.delete(text);
        changed.set(text, '');
        continue;
      }
      if (!published && (isFull || (charged.size > 0 && performance.now() - began > limits.firstMs)))
        continue;

      if (published?.version !== version) {
        await this.market.rest();
        answers.used.clear();
        asked.published = {
          answer: JSON.stringify(await answers.to(question)),
          version,
          tallies: [...answers.used],
        };
      }
      const { answer, tallies } = asked.published as NonNullable<Asked['published']>;
      if (answer !== published?.answer) changed.set(text, answer);
      textRoom -= answer.length;
      for (const tally of tallies) {
        if (!charged.has(tally)) tallyRoom -= TALLY_BYTES + tally.bytes;
        charged.add(tally);
      }
    }
    return changed;
  }
}
