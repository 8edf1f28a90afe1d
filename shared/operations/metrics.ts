import { AggregatorRegistry, Gauge, Registry } from 'prom-client';
import { PROCESS_NAMES } from '../queues.js';
import { UnavailableError } from '../runtime/errors.js';
import { type FleetMetric, readFleetMetrics } from '../runtime/process/fleet-metrics.js';
import { checkWritable } from '../runtime/process/probes.js';
import { evictionOf, memoryOf, readServers, type Server } from '../runtime/redis/servers.js';
import type { Store } from '../runtime/redis/store.js';
import { OVERDUE_SECONDS, readStatus, type Status } from './status.js';

type Labels = Record<string, string | number>;
type Series = [labels: Labels, value: number];
/** By name, without `ordertally_`. One whose value is null is left out. */
type Gauges = Record<string, [help: string, value: number | boolean | Series[] | null]>;

function queueGauges({ queues, processes, unused }: Status): Gauges {
  const byQueue = (field: 'paused' | 'lagSeconds' | 'failed'): Series[] =>
    queues.map((queue) => [{ queue: queue.name }, Number(queue[field])]);
  const states = ['waiting', 'active', 'delayed'] as const;
  const jobs = queues.flatMap((queue) =>
    states.map((state): Series => [{ queue: queue.name, state }, queue[state]]),
  );
  const live = PROCESS_NAMES.filter((name) => !unused.includes(name)).map(
    (name): Series => [{ process: name }, processes.filter((each) => each.name === name).length],
  );
  return {
    jobs: ['Unfinished jobs by state.', jobs],
    queue_paused: ['1 while the queue is paused.', byQueue('paused')],
    oldest_waiting_job_age_seconds: ['The signal to scale on.', byQueue('lagSeconds')],
    dead_letters: ['Failed jobs that are kept.', byQueue('failed')],
    processes: ['Live processes.', live],
  };
}

function dataGauges({ market, ...status }: Status): Gauges {
  return {
    data_lost: ['1 from a loss of data until it is acknowledged.', status.dataLostAt !== null],
    differing_sellers: ['Sellers whose figures differ from a recount.', status.differing.count],
    unfinished_sellers: ['Sellers in the middle of a restore or a rezone.', status.unfinished.count],
    recent_conflicts: ['Conflicts on record, up to the latest 1,000.', status.conflicts.count],
    unmatched_orders: [
      'Orders refunded or cancelled over a day ago, with no purchase.',
      status.unmatched.count,
    ],
    market_lag_seconds: ["How far behind the market's answers may be.", market && market.lagMs / 1000],
    market_products: ['Products that rollup holds.', market && (market.products ?? 0)],
    market_queries: ['Market queries in use.', market && (market.queries ?? 0)],
    market_damaged_sellers: ['Sellers left out of the market.', market && (market.damaged?.count ?? 0)],
    overdue_rows: [`Rows over ${OVERDUE_SECONDS} s past due.`, status.overdueRows],
  };
}

function shopGauges({ shops, source }: Status): Gauges {
  const times = (timeOf: (shop: Status['shops'][number]) => string | null | undefined): Series[] =>
    shops.flatMap((shop): Series[] => {
      const time = timeOf(shop);
      return time ? [[{ seller: shop.sellerId }, Date.parse(time) / 1000]] : [];
    });
  const states = shops.map(
    ({ sellerId: seller, platform, state }): Series => [{ seller, platform, state }, 1],
  );
  return {
    shop_state: ['1 for the state of each connected shop.', states],
    source_state: ['1 for the state of the database source.', source ? [[{ state: source.state }, 1]] : []],
    source_unreadable: ['Orders and products that it cannot count.', source?.unreadable ?? 0],
    shop_last_delivery_timestamp_seconds: ['When it last delivered.', times((shop) => shop.lastDeliveryAt)],
    shop_last_poll_timestamp_seconds: ['When it was last polled.', times((shop) => shop.lastPollAt)],
    shop_last_error_timestamp_seconds: ['When it last failed.', times((shop) => shop.lastError?.at)],
  };
}

function serverGauges(servers: Server[]): Gauges {
  const memories = servers.map(memoryOf);
  const used = memories.reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  const share = Math.max(0, ...memories.map(({ share }) => share));
  return {
    redis_memory_used_bytes: ['Memory in use on all masters.', used],
    redis_memory_used_ratio: ["Share of maxmemory, or else of the machine's, on the fullest master.", share],
    redis_may_evict: ['1 if a full Redis would drop keys.', servers.some(evictionOf)],
  };
}

function addGauges(registry: Registry, ...tables: Gauges[]): Registry {
  for (const [name, [help, value]] of tables.flatMap((table) => Object.entries(table))) {
    if (value === null) continue;
    const series: Series[] = Array.isArray(value) ? value : [[{}, Number(value)]];
    const labelNames = Object.keys(series[0]?.[0] ?? {});
    const gauge = new Gauge({ name: `ordertally_${name}`, help, labelNames, registers: [registry] });
    for (const [labels, reading] of series) gauge.set(labels, reading);
  }
  return registry;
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

/** Undefined while Redis is away. That is a reading too: a failed scrape would point only at `web`. */
async function scrape(store: Store): Promise<Registry | undefined> {
  try {
    const [status, totals, servers] = await store.use(() =>
      Promise.all([readStatus(store, Date.now()), readFleetMetrics(store), readServers(store)]),
    );
    const registry = AggregatorRegistry.aggregate([totals.map(inOrder)]) as Registry;
    return addGauges(
      registry,
      queueGauges(status),
      dataGauges(status),
      shopGauges(status),
      serverGauges(servers),
    );
  } catch (error) {
    if (error instanceof UnavailableError) return undefined;
    throw error;
  }
}

/** The whole fleet's metrics. */
export async function readMetrics(store: Store): Promise<Registry> {
  const [registry, [write]] = await Promise.all([scrape(store), Promise.allSettled([checkWritable(store)])]);
  return addGauges(registry ?? new Registry(), {
    redis_up: ['1 if Redis answers. At 0 the other metrics are absent.', registry !== undefined],
    redis_writable: ['1 if Redis takes writes.', write.status === 'fulfilled'],
  });
}
