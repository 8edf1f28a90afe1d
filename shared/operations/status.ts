import { QUEUE_NAMES } from '../queues.js';
import { type MarketState, readMarketState } from '../rankings/market/ask.js';
import { type Conflict, readConflicts, readUnmatched, type Unmatched } from '../rankings/orders/anomalies.js';
import { type Listed, readListed } from '../rankings/sellers/directory.js';
import { rowKeys } from '../rows/keys.js';
import { type Backlog, readBacklog } from '../runtime/bullmq/stored.js';
import { messageOf } from '../runtime/errors.js';
import { readFleetMetrics, WARNINGS_METRIC } from '../runtime/process/fleet-metrics.js';
import { liveProcesses, type Presence, unusedProcesses } from '../runtime/process/presence.js';
import { readLoss } from '../runtime/redis/loss.js';
import type { Store } from '../runtime/redis/store.js';
import type { Shop, Source } from '../shops/schemas.js';
import { listShops, readSource } from '../shops/status.js';

interface QueueState extends Backlog {
  /** How many of its events have been warned of, ever. */
  warnings: number;
  workers: number;
  eventsPerSecond: number;
}

/** The fleet at one moment, for `status` and the metrics. */
export interface Status {
  queues: QueueState[];
  processes: Presence[];
  /** Processes that do not count as missing: optional ones that have never run, and those that `up` left out. */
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

export async function readQueues(
  store: Store,
  now: number,
  processes: Presence[] = [],
): Promise<QueueState[]> {
  const queues = await Promise.all(QUEUE_NAMES.map((name) => readBacklog(store, name, now)));
  const warned = (await readFleetMetrics(store)).find(({ name }) => name === WARNINGS_METRIC)?.values;
  return queues.map((queue) => {
    // A queue's workers are the processes of its name.
    const workers = processes.filter(({ name }) => name === queue.name);
    return {
      ...queue,
      warnings: warned?.find(({ labels }) => labels.queue === queue.name)?.value ?? 0,
      workers: workers.length,
      eventsPerSecond: workers.reduce((sum, worker) => sum + worker.eventsPerSecond, 0),
    };
  });
}

export function readStatus(store: Store, now: number): Promise<Status> {
  return store.read(async () => {
    const [processes, conflicts] = await Promise.all([liveProcesses(store), readConflicts(store)]);
    return {
      queues: await readQueues(store, now, processes),
      processes: processes.sort((a, b) => a.name.localeCompare(b.name) || a.startedAt - b.startedAt),
      unused: await unusedProcesses(store),
      market: await readMarketState(store),
      conflicts: { count: conflicts.length, examples: conflicts.slice(0, EXAMPLES) },
      unmatched: await readUnmatched(store, now),
      differing: await readListed(store, 'differing'),
      unfinished: await readListed(store, 'unfinished'),
      overdueRows: await countOverdueRows(store, now),
      dataLostAt: await readLoss(store),
      shops: await listShops(store),
      source: await readSource(store),
    };
  });
}
