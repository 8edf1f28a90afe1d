import { QUEUE_NAMES } from '../queues.js';
import { type Backlog, readBacklog } from '../runtime/bullmq/backlog.js';
import { WARNINGS_METRIC } from '../runtime/jobs/job-metrics.js';
import { readFleetMetrics } from '../runtime/process/fleet-metrics.js';
import type { Store } from '../runtime/redis/store.js';

export interface QueueState extends Backlog {
  /** How many of its events have been warned of, ever. */
  warnings: number;
}

export async function readQueues(store: Store, now: number): Promise<QueueState[]> {
  const [queues, metrics] = await Promise.all([
    Promise.all(QUEUE_NAMES.map((name) => readBacklog(store, name, now))),
    readFleetMetrics(store),
  ]);
  const warned = metrics.find(({ name }) => name === WARNINGS_METRIC)?.values;
  return queues.map((queue) => ({
    ...queue,
    warnings: warned?.find(({ labels }) => labels.queue === queue.name)?.value ?? 0,
  }));
}
