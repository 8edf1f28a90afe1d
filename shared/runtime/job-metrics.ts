import { Counter, Histogram, type Registry } from 'prom-client';
import type { Outcome } from './job.js';

/** What the runner counts for one queue. */
export class JobMetrics {
  readonly #applied: Counter.Internal;
  readonly #repeats: Counter.Internal;
  readonly #retried: Counter.Internal;
  readonly #failed: Counter.Internal;
  readonly #stalled: Counter.Internal;
  readonly #latency: Histogram.Internal<'queue'>;

  constructor(registry: Registry, queue: string) {
    const registers = [registry];
    const events = new Counter({
      name: 'ordertally_events_total',
      help: 'Events by outcome: applied, repeat, retried or failed. A job that fails whole counts once.',
      labelNames: ['queue', 'outcome'],
      registers,
    });
    this.#applied = events.labels(queue, 'applied');
    this.#repeats = events.labels(queue, 'repeat');
    this.#retried = events.labels(queue, 'retried');
    this.#failed = events.labels(queue, 'failed');
    this.#stalled = new Counter({
      name: 'ordertally_jobs_stalled_total',
      help: 'Jobs taken back from a worker that died or lost its lock.',
      labelNames: ['queue'],
      registers,
    }).labels(queue);
    this.#latency = new Histogram({
      name: 'ordertally_job_latency_seconds',
      help: 'Time from adding a job to having applied it.',
      labelNames: ['queue'],
      buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120, 600],
      registers,
    }).labels(queue);
    // A series that starts at 0 lets an alert see its first increase.
    for (const counter of [this.#applied, this.#repeats, this.#retried, this.#failed, this.#stalled])
      counter.inc(0);
  }

  done(outcomes: Outcome[], queuedAt: number): void {
    let applied = 0;
    let repeats = 0;
    for (const { kind } of outcomes) {
      if (kind === 'applied') applied++;
      else if (kind === 'repeat') repeats++;
    }
    if (applied > 0) this.#applied.inc(applied);
    if (repeats > 0) this.#repeats.inc(repeats);
    if (applied + repeats > 0) this.#latency.observe(Math.max(0, Date.now() - queuedAt) / 1000);
  }

  failed(final: boolean): void {
    (final ? this.#failed : this.#retried).inc();
  }

  stalled(): void {
    this.#stalled.inc();
  }
}
