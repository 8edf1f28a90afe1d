import { Counter, Histogram, type Registry } from 'prom-client';
import type { Logger } from '../process/log.js';
import { throttle } from '../process/log.js';
import { isDone, type Outcome, type StoredJob } from './job.js';

export const WARNINGS_METRIC = 'ordertally_warnings_total';

/** What the runner counts for one queue. */
export class JobMetrics {
  readonly #applied: Counter.Internal;
  readonly #repeats: Counter.Internal;
  readonly #retried: Counter.Internal;
  readonly #failed: Counter.Internal;
  readonly #warnings: Counter.Internal;
  readonly #stalled: Counter.Internal;
  readonly #latency: Histogram.Internal<'queue'>;
  readonly #mayLog = throttle();

  constructor(
    registry: Registry,
    queue: string,
    private readonly log: Logger,
  ) {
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
    this.#warnings = new Counter({
      name: WARNINGS_METRIC,
      help: 'Events that were applied but probably did not do what their producer meant.',
      labelNames: ['queue'],
      registers,
    }).labels(queue);
    this.#stalled = new Counter({
      name: 'ordertally_jobs_stalled_total',
      help: 'Jobs taken back from a worker that died or lost its lock.',
      labelNames: ['queue'],
      registers,
    }).labels(queue);
    this.#latency = new Histogram({
      name: 'ordertally_job_latency_seconds',
      help: 'Time from when a job was due to having applied it.',
      labelNames: ['queue'],
      buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120, 600],
      registers,
    }).labels(queue);
    // A series that starts at 0 lets an alert see its first increase.
    for (const counter of [
      this.#applied,
      this.#repeats,
      this.#retried,
      this.#failed,
      this.#warnings,
      this.#stalled,
    ])
      counter.inc(0);
  }

  done(job: StoredJob, outcomes: Outcome[]): void {
    let applied = 0;
    let repeats = 0;
    for (const outcome of outcomes) {
      if (!isDone(outcome)) continue;
      if (outcome.kind === 'applied') applied++;
      else repeats++;
      if (!outcome.warning) continue;
      this.#warnings.inc();
      if (this.#mayLog())
        this.log.warn({ jobId: job.id, warning: outcome.warning }, 'event applied with a warning');
    }
    if (applied > 0) this.#applied.inc(applied);
    if (repeats > 0) this.#repeats.inc(repeats);
    if (applied + repeats > 0) this.#latency.observe(Math.max(0, Date.now() - job.dueAt) / 1000);
  }

  failed(final: boolean): void {
    (final ? this.#failed : this.#retried).inc();
  }

  stalled(): void {
    this.#stalled.inc();
  }
}
