import { type MarketState, readMarketState } from '../rankings/market/ask.js';
import { type Conflict, readConflicts, readUnmatched, type Unmatched } from '../rankings/orders/anomalies.js';
import { type Listed, readListed } from '../rankings/sellers/unfinished.js';
import { rowKeys } from '../rows/keys.js';
import { messageOf } from '../runtime/errors.js';
import { liveProcesses, type Presence, unusedProcesses } from '../runtime/process/presence.js';
import { readLoss } from '../runtime/redis/loss.js';
import type { Store } from '../runtime/redis/store.js';
import type { Shop, Source } from '../shops/settings.js';
import { listShops, readSource } from '../shops/states.js';
import { type QueueState, readQueues } from './queues.js';

/** The fleet at one moment, for `status` and the metrics. */
export interface Status {
  queues: (QueueState & { workers: number; eventsPerSecond: number })[];
  processes: Presence[];
  /** Processes that are not missed: optional ones that have never run, and those that `up` left out. */
  unused: string[];
  /** Null while the market is off. */
  market: MarketState | null;
  conflicts: { count: number; examples: Conflict[] };
  unmatched: Unmatched;
  differing: Listed;
  unfinished: Listed;
  /** Null if another program has made `schedule:` something other than a sorted set. */
  overdueRows: number | null;
  /** When the fleet noticed that Redis had lost data, until that is acknowledged. */
  dataLostAt: number | null;
  shops: Shop[];
  source: Source | null;
}

export const OVERDUE_SECONDS = 5;
const EXAMPLES = 5;

async function countOverdueRows({ redis, keyspace }: Store, now: number): Promise<number | null> {
  try {
    return await redis.zcount(rowKeys(keyspace).schedule, '-inf', now / 1000 - OVERDUE_SECONDS);
  } catch (error) {
    if (messageOf(error).startsWith('WRONGTYPE')) return null;
    throw error;
  }
}

export async function readStatus(store: Store, now: number): Promise<Status> {
  const [dataLostAt, queues, processes, conflicts, unmatched, overdueRows] = await store.read(() =>
    Promise.all([
      readLoss(store),
      readQueues(store, now),
      liveProcesses(store),
      readConflicts(store),
      readUnmatched(store, now),
      countOverdueRows(store, now),
    ]),
  );
  const [differing, unfinished, unused, market] = await store.use(() =>
    Promise.all([
      readListed(store, 'differing'),
      readListed(store, 'unfinished'),
      unusedProcesses(store),
      readMarketState(store),
    ]),
  );
  return {
    queues: queues.map((queue) => {
      // A queue's workers are the processes of its name.
      const workers = processes.filter(({ name }) => name === queue.name);
      const eventsPerSecond = workers.reduce((sum, worker) => sum + worker.eventsPerSecond, 0);
      return { ...queue, workers: workers.length, eventsPerSecond };
    }),
    processes: processes.sort((a, b) => a.name.localeCompare(b.name) || a.startedAt - b.startedAt),
    unused,
    market,
    conflicts: { count: conflicts.length, examples: conflicts.slice(0, EXAMPLES) },
    unmatched,
    differing,
    unfinished,
    overdueRows,
    dataLostAt,
    shops: await store.read(() => listShops(store)),
    source: await store.read(() => readSource(store)),
  };
}
