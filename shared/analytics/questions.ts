/** Takes readers' questions in turn, so that none can starve the others, and publishes their answers. */
import pLimit, { type LimitFunction } from 'p-limit';
import { ASK_AGAIN_MS, type Refusal } from '../rankings/market/ask.js';
import { marketKey } from '../rankings/market/changes.js';
import { type Answer, type Question, type QuestionOf, TOO_LARGE } from '../rankings/read/question.js';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { isOutage } from '../runtime/redis/outage.js';
import { answerTo } from './answers.js';
import { cache } from './cache.js';
import type { Database } from './database.js';
import type { Snapshot } from './ranking.js';
import type { Run } from './sql.js';
import { type Scope, Sums, Unbuilt } from './sums.js';

const publish = script<string | null>(import.meta.url, 'publish');

/** Node runs DuckDB's calls on four threads. One is left free for storing orders. */
const AT_ONCE = 3;
const TEXTS_PER_QUERY = 50;
const FAULT_IN_FILE = /\b(IO|FATAL|INTERNAL|Serialization|Corruption) Error|invalidated/;

/** What questions need of the turns that keep the file current. */
export interface Source {
  /** Names what the file holds. */
  readonly version: string;
  /** All that was completed before this time is in the file. */
  readonly asOf: number;
  /** Resolves once every seller has been loaded, and the file is about as current as it can be. */
  caughtUp(): Promise<void>;
  syncSeller(sellerId: string): Promise<void>;
}

/** Questions that one query answers: the same one asked by many, or ranks that differ only in their products. */
interface Job {
  /** Each question's text, and by Redis's clock the latest start of a read that wants it. */
  asked: Map<string, number>;
  /** By this process's clock, when a reader last asked. */
  heardAt: number;
  /** The version of the answer that its readers already have, or '-' if any of them is waiting for one. */
  readersVersion: string;
}

const productsIn = (text: string): QuestionOf<'ranks'>['products'] => JSON.parse(text).products ?? [];

export class Questions {
  readonly sums: Sums;
  readonly #jobs = new Map<string, Job>();
  readonly #queues = new Map<string, LimitFunction>();
  readonly #running = pLimit(AT_ONCE);

  constructor(
    private readonly context: Pick<Context, 'store' | 'config' | 'log'>,
    private readonly database: Database,
    private readonly source: Source,
    private readonly signal: AbortSignal,
  ) {
    this.sums = new Sums((scope, statement) => {
      // A table that cannot be dropped goes with the database.
      this.#inQueue(queueOf(scope), () => this.#transaction((run) => run(statement))).catch(() => {});
    });
  }

  /** Takes an element of the list `questions`, and answers it unless a job for the same question is under way. */
  async take(entry: string): Promise<void> {
    const [, askedAt, version = '-', text = ''] = /^(\d+) (\S+) (.*)$/s.exec(entry) ?? [];
    const question: Question = JSON.parse(text);
    const { sellerId, storefront } = question;
    const id = question.kind === 'ranks' ? JSON.stringify({ ...question, products: [] }) : text;
    const known = this.#jobs.get(id);
    const job = known ?? { asked: new Map(), heardAt: 0, readersVersion: version };
    job.asked.set(text, Math.max(Number(askedAt), job.asked.get(text) ?? 0));
    [job.heardAt, job.readersVersion] = [performance.now(), job.readersVersion === version ? version : '-'];
    if (known) return;
    this.#jobs.set(id, job);
    try {
      // This comes before the queue, since it may last as long as loading every seller.
      if (sellerId === undefined) await this.source.caughtUp();
      const asker = storefront ? 'public' : sellerId !== undefined && `asker ${sellerId}`;
      const answer = (): Promise<void> => this.#answer(question, job);
      while (job.asked.size > 0) await (asker ? this.#inQueue(asker, answer) : answer());
    } finally {
      this.#jobs.delete(id);
    }
  }

  /** Answers the job's questions once. Those that were asked after the answer's snapshot stay in the job. */
  async #answer(question: Question, job: Job): Promise<void> {
    const { source } = this;
    const { store } = this.context;
    const { sellerId, currency, storefront } = question;
    const scope: Scope = sellerId === undefined ? { currency, storefront } : { sellerId, storefront };
    const sync = async (): Promise<void> =>
      sellerId === undefined ? undefined : source.syncSeller(sellerId);
    if (question.kind === 'cache') {
      await cache(store, question, (work) => sync().then(() => this.#read(scope, question, work))).catch(
        (error) => this.#refusalOf(error),
      );
      return job.asked.clear();
    }

    let [asOf, version, texts] = [Math.max(...job.asked.values()), '', [...job.asked.keys()]];
    await sync();
    const answer = await this.#read(scope, question, async (snapshot) => {
      // These are noted before the snapshot's first query, so the answer is at least as new as they say.
      [asOf, version] = [sellerId === undefined ? source.asOf : asOf, source.version];
      texts = [...job.asked.keys()].slice(0, TEXTS_PER_QUERY);
      // There is nothing to do if the readers have this version, or have all gone.
      if (job.readersVersion === version || performance.now() - job.heardAt > 5 * ASK_AGAIN_MS)
        return undefined;
      return answerTo(
        question.kind === 'ranks' ? { ...question, products: texts.flatMap(productsIn) } : question,
        snapshot,
      );
    }).catch((error: unknown) => this.#refusalOf(error));
    if (!answer) return job.asked.clear();

    const [keys, base] = [[marketKey(store.keyspace, 'on')], marketKey(store.keyspace, '')];
    const items = question.kind === 'ranks' && (answer.items as unknown[] | undefined);
    await Promise.all(
      texts.map(async (text) => {
        const own = items ? { ...answer, items: items.splice(0, productsIn(text).length) } : answer;
        // A temporary refusal gets no version, or it would be served for as long as nothing is sold.
        const args = [base, text, asOf, answer.refusal?.temporary ? 'none' : version, JSON.stringify(own)];
        const purgedAt = await store.read(() => publish(store, keys, args));
        const askedAt = Math.max(job.asked.get(text) as number, Number(purgedAt));
        if (sellerId === undefined || askedAt <= asOf) job.asked.delete(text);
        else job.asked.set(text, askedAt);
      }),
    );
  }

  /** Turns an error into a refusal of the question. A fault of the file or of Redis is thrown instead. */
  #refusalOf(error: unknown): Answer & Refusal {
    const [message, { config, log }] = [messageOf(error), this.context];
    if (this.signal.aborted || isOutage(error) || FAULT_IN_FILE.test(message)) throw error;
    if (message === TOO_LARGE || /Overflow|out of range/.test(message))
      return { refusal: { message: TOO_LARGE } };
    const limit = /Out of Memory/.test(message)
      ? `${config.ROLLUP_MEMORY} of memory (ROLLUP_MEMORY)`
      : /INTERRUPT/.test(message) && `${config.QUESTION_TIMEOUT / 1000} s (QUESTION_TIMEOUT)`;
    if (!limit) log.error({ err: error }, 'a question failed');
    const reason = limit
      ? `needs more than ${limit}; ask about a shorter period`
      : "failed; rollup's log says why";
    return { refusal: { message: `This question ${reason}`, temporary: true } };
  }

  /** The market's first reads have a queue of their own, so that the questions in use go on being answered. */
  async #read<T>(scope: Scope, { kind }: Question, work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const slowQueue = scope.sellerId === undefined ? 'first reads' : queueOf(scope);
    for (;;) {
      try {
        return await this.#inQueue(kind === 'search' ? slowQueue : queueOf(scope), () =>
          this.sums.use(this.#transaction, (run, tableOf) => work({ run, tableOf, scope: { ...scope } })),
        );
      } catch (error) {
        if (!(error instanceof Unbuilt)) throw error;
        await this.#inQueue(slowQueue, () => this.sums.build(error.sum, this.#transaction));
      }
    }
  }

  readonly #transaction = <T>(work: (run: Run) => Promise<T>): Promise<T> =>
    this.#running(async () => {
      this.signal.throwIfAborted();
      const limit = new AbortController();
      const abort = (): void => limit.abort(new Error('INTERRUPT'));
      const timer = setTimeout(abort, this.context.config.QUESTION_TIMEOUT);
      this.signal.addEventListener('abort', abort);
      return this.database.transaction(work, limit.signal).finally(() => {
        clearTimeout(timer);
        this.signal.removeEventListener('abort', abort);
      });
    });

  /** Each queue runs its work one piece at a time, so a long queue cannot crowd out the others. */
  async #inQueue<T>(name: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(name) ?? pLimit(1);
    this.#queues.set(name, queue);
    return queue(async () => {
      try {
        return await work();
      } finally {
        if (queue.pendingCount === 0) this.#queues.delete(name);
      }
    });
  }
}

const queueOf = ({ sellerId }: Scope): string => (sellerId === undefined ? 'market' : `seller ${sellerId}`);
