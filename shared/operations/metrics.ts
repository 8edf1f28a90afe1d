import { AggregatorRegistry, Gauge, Registry } from 'prom-client';
import { PROCESS_NAMES } from '../queues.js';
import { UnavailableError } from '../runtime/errors.js';
import { type FleetMetric, readFleetMetrics } from '../runtime/process/fleet-metrics.js';
import { checkWritable } from '../runtime/process/probes.js';
import { evictionOf, memoryOf, readServers, type Server } from '../runtime/redis/servers.js';
import type { Store } from '../runtime/redis/store.js';
import type { Shop, Source } from '../shops/settings.js';
import { OVERDUE_SECONDS, readStatus, type Status } from './status.js';

type Labels = Record<string, string | number>;
type Series = [labels: Labels, value: number];

function gauge(registry: Registry, name: string, help: string, values: number | Series[]): void {
  const series: Series[] = typeof values === 'number' ? [[{}, values]] : values;
  const labelNames = Object.keys(series[0]?.[0] ?? {});
  const metric = new Gauge({ name: `ordertally_${name}`, help, labelNames, registers: [registry] });
  for (const [labels, value] of series) metric.set(labels, value);
}

function addStatus(registry: Registry, status: Status): void {
  const { queues, processes, unused, market, conflicts, unmatched, differing, unfinished } = status;
  const { overdueRows, dataLostAt } = status;
  const byQueue = (field: 'paused' | 'lagSeconds' | 'failed'): Series[] =>
    queues.map((queue) => [{ queue: queue.name }, Number(queue[field])]);
  const jobs = queues.flatMap((queue) =>
    (['waiting', 'active', 'delayed'] as const).map(
      (state): Series => [{ queue: queue.name, state }, queue[state]],
    ),
  );
  const live = PROCESS_NAMES.filter((name) => !unused.includes(name)).map(
    (name): Series => [{ process: name }, processes.filter((each) => each.name === name).length],
  );
  gauge(registry, 'jobs', 'Unfinished jobs by state.', jobs);
  gauge(registry, 'queue_paused', '1 while the queue is paused.', byQueue('paused'));
  gauge(registry, 'oldest_waiting_job_age_seconds', 'The signal to scale on.', byQueue('lagSeconds'));
  gauge(registry, 'dead_letters', 'Failed jobs that are kept.', byQueue('failed'));
  gauge(registry, 'processes', 'Live processes.', live);
  gauge(
    registry,
    'data_lost',
    '1 from a loss of data until it is acknowledged.',
    Number(dataLostAt !== null),
  );
  gauge(registry, 'differing_sellers', 'Sellers whose figures differ from a recount.', differing.count);
  gauge(registry, 'unfinished_sellers', 'Sellers in the middle of a restore or a rezone.', unfinished.count);
  gauge(registry, 'recent_conflicts', 'Conflicts on record, up to the latest 1,000.', conflicts.count);
  gauge(
    registry,
    'unmatched_orders',
    'Orders refunded or cancelled over a day ago, with no purchase.',
    unmatched.count,
  );
  if (market) {
    gauge(registry, 'market_lag_seconds', "How far behind the market's answers may be.", market.lagMs / 1000);
    gauge(registry, 'market_products', 'Products that rollup holds.', market.products ?? 0);
    gauge(registry, 'market_queries', 'Market queries in use.', market.queries ?? 0);
    gauge(registry, 'market_damaged_sellers', 'Sellers left out of the market.', market.damaged?.count ?? 0);
  }
  if (overdueRows !== null)
    gauge(registry, 'overdue_rows', `Rows over ${OVERDUE_SECONDS} s past due.`, overdueRows);
}

function addShops(registry: Registry, shops: Shop[], source: Source | null): void {
  const times = (timeOf: (shop: Shop) => string | null | undefined): Series[] =>
    shops.flatMap((shop): Series[] => {
      const time = timeOf(shop);
      return time ? [[{ seller: shop.sellerId }, Date.parse(time) / 1000]] : [];
    });
  const states = shops.map(
    ({ sellerId: seller, platform, state }): Series => [{ seller, platform, state }, 1],
  );
  gauge(registry, 'shop_state', '1 for the state of each connected shop.', states);
  gauge(
    registry,
    'source_state',
    '1 for the state of the database source.',
    source ? [[{ state: source.state }, 1]] : [],
  );
  gauge(registry, 'source_unreadable', 'Orders and products that it cannot count.', source?.unreadable ?? 0);
  gauge(
    registry,
    'shop_last_delivery_timestamp_seconds',
    'When it last delivered.',
    times((shop) => shop.lastDeliveryAt),
  );
  gauge(
    registry,
    'shop_last_poll_timestamp_seconds',
    'When it was last polled.',
    times((shop) => shop.lastPollAt),
  );
  gauge(
    registry,
    'shop_last_error_timestamp_seconds',
    'When it last failed.',
    times((shop) => shop.lastError?.at),
  );
}

function addServers(registry: Registry, servers: Server[]): void {
  const memories = servers.map(memoryOf);
  const used = memories.reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  const share = Math.max(0, ...memories.map(({ share }) => share));
  gauge(registry, 'redis_memory_used_bytes', 'Memory in use on all masters.', used);
  gauge(
    registry,
    'redis_memory_used_ratio',
    "Share of maxmemory, or else of the machine's, on the fullest master.",
    share,
  );
  gauge(registry, 'redis_may_evict', '1 if a full Redis would drop keys.', Number(servers.some(evictionOf)));
}

/** Redis gives a hash in any order, and the text format wants a histogram's buckets together and rising. */
function inOrder(metric: FleetMetric): FleetMetric {
  const series = ({ le, ...others }: Partial<Labels>): string => JSON.stringify(others);
  const bound = ({ le }: Partial<Labels>): number => (typeof le === 'number' ? le : Number.MAX_VALUE);
  const values = metric.values.toSorted(
    (a, b) =>
      series(a.labels).localeCompare(series(b.labels)) ||
      (a.metricName ?? '').localeCompare(b.metricName ?? '') ||
      bound(a.labels) - bound(b.labels),
  );
  return { ...metric, values };
}

interface Scrape {
  registry: Registry;
  up: boolean;
}

async function scrape(store: Store): Promise<Scrape> {
  try {
    const [status, totals, servers] = await store.use(() =>
      Promise.all([readStatus(store, Date.now()), readFleetMetrics(store), readServers(store)]),
    );
    const registry = AggregatorRegistry.aggregate([totals.map(inOrder)]) as Registry;
    addStatus(registry, status);
    addShops(registry, status.shops, status.source);
    addServers(registry, servers);
    return { registry, up: true };
  } catch (error) {
    // An outage is a reading: a failed scrape would say only that something is wrong with `web`.
    if (error instanceof UnavailableError) return { registry: new Registry(), up: false };
    throw error;
  }
}

/** The whole fleet's metrics. */
export async function readMetrics(store: Store): Promise<Registry> {
  const [{ registry, up }, writable] = await Promise.all([
    scrape(store),
    checkWritable(store).then(
      () => 1,
      () => 0,
    ),
  ]);
  gauge(registry, 'redis_up', '1 if Redis answers. At 0 the other metrics are absent.', Number(up));
  gauge(registry, 'redis_writable', '1 if Redis takes writes.', writable);
  return registry;
}
