/** Writes to Redis a seller's ranking that is in use, but too large for Redis to add up. Readers keep it current there. */
import { randomUUID } from 'node:crypto';
import { sellerKeys } from '../rankings/keys.js';
import { reserveRoom } from '../rankings/read/leaderboards.js';
import type { QuestionOf } from '../rankings/read/question.js';
import { chunks } from '../runtime/batcher.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { Ranking, type Snapshot } from './ranking.js';
import { sql } from './sql.js';
import { inScope } from './sums.js';

const cacheRanking = script<string | null>(import.meta.url, 'cache-ranking');

const ROWS_PER_STEP = 1500;
/** Long enough to add the ranking up. */
const BEGUN_MS = 15_000;

/** `read` must bring the seller up to date, and then run its argument on a snapshot. */
export async function cache(
  store: Store,
  question: QuestionOf<'cache'>,
  read: <T>(work: (snapshot: Snapshot) => Promise<T>) => Promise<T>,
): Promise<void> {
  const { meta, base } = sellerKeys(store.keyspace, question.sellerId as string);
  const step = (keepUntil: number, ...args: (string | number)[]): Promise<string | null> =>
    store.read(() => cacheRanking(store, [meta], [base, question.id, keepUntil, ...args]));
  const token = await step((await store.now()) + BEGUN_MS, 'begin', randomUUID(), '');
  if (!token) return;

  const found = await read(async (snapshot) => {
    const { run, scope } = snapshot;
    const { rows } = await Ranking.of(snapshot, question, question.span);
    const [{ logged, count = 0 } = {}] = await run<{ logged: number | null; count: number }>(
      sql`SELECT logged, (SELECT count(*) FROM ${rows}) AS count FROM sellers WHERE ${inScope(scope)} AND problem IS NULL`,
    );
    const keepUntil = logged && (await reserveRoom(store, count));
    if (!keepUntil) return undefined;
    const named =
      question.group === 'category'
        ? sql`(SELECT key AS id, * FROM ${rows})`
        : sql`${rows} JOIN products ON n = key`;
    // As one text, since turning each value into JavaScript's would take ten times as long.
    // `mustBeExact` is there so that `run` refuses a sum that is too large for Redis to hold exactly.
    const [all] = await run<{ json: string | null }>(sql`
      SELECT to_json(flatten(list([id, units::VARCHAR, revenue::VARCHAR])))::VARCHAR AS json, max(abs(revenue)) AS mustBeExact FROM ${named}`);
    return { logged, keepUntil, values: (JSON.parse(all?.json ?? 'null') ?? []) as string[] };
  });
  if (!found) return;

  const { logged, keepUntil, values } = found;
  for (const part of chunks(values, 3 * ROWS_PER_STEP)) {
    if ((await step(keepUntil, 'add', token, logged, ...part)) === null) return;
  }
  await step(keepUntil, 'end', token, logged);
}
