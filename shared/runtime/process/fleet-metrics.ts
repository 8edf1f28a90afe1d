import type { MetricObjectWithValues, MetricValueWithName, Registry } from 'prom-client';
import type { Store } from '../redis/store.js';

export type FleetMetric = MetricObjectWithValues<MetricValueWithName<string>>;
type Series = [name: string, metricName: string | undefined, labels: Record<string, string | number>];

export const WARNINGS_METRIC = 'ordertally_warnings_total';

const valuesKey = (store: Store): string => store.keyspace.internal('metrics');
/** Each metric's name, help and type. */
const headsKey = (store: Store): string => store.keyspace.internal('metrics:heads');

/**
 * Adds a process's counters and histograms to the fleet's totals in Redis. One scrape of `web` then covers
 * every worker, and the totals do not fall when a worker ends.
 */
export class MetricsFlusher {
  readonly #flushed = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly registry: Registry,
  ) {}

  async flush(): Promise<void> {
    const { redis } = this.store;
    const writes: Promise<unknown>[] = [];
    for (const { values, ...head } of (await this.registry.getMetricsAsJSON()) as FleetMetric[]) {
      const before = writes.length;
      for (const { metricName, labels, value } of values) {
        const field = JSON.stringify([head.name, metricName, labels]);
        const flushed = this.#flushed.get(field);
        if (value === flushed) continue;
        const write = redis.hincrbyfloat(valuesKey(this.store), field, value - (flushed ?? 0));
        writes.push(write.then(() => this.#flushed.set(field, value)));
      }
      if (writes.length > before)
        writes.push(redis.hset(headsKey(this.store), head.name, JSON.stringify(head)));
    }
    await Promise.all(writes);
  }
}

/** The fleet's totals, in the shape of prom-client's `getMetricsAsJSON`. */
export async function readFleetMetrics(store: Store): Promise<FleetMetric[]> {
  const [heads, values] = await Promise.all([
    store.redis.hvals(headsKey(store)),
    store.redis.hgetall(valuesKey(store)),
  ]);
  const metrics = heads.map((head): FleetMetric => ({ ...JSON.parse(head), values: [] }));
  for (const [field, value] of Object.entries(values)) {
    const [name, metricName, labels] = JSON.parse(field) as Series;
    const series = { metricName: metricName ?? undefined, labels, value: Number(value) };
    metrics.find((metric) => metric.name === name)?.values.push(series);
  }
  return metrics;
}
