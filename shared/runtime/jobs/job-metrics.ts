import { Counter, Histogram } from 'prom-client';
import { type Context, throttle } from '../process/context.js';
import { WARNINGS_METRIC } from '../process/fleet-metrics.js';
import { isDone, type Outcome, type StoredJob } from './job.js';

const EVENTS = {
  name: 'ordertally_events_total',
  help: 'Events by outcome: applied, repeat, retried or failed. A job that fails whole counts once.',
};
const WARNINGS = {
  name: WARNINGS_METRIC,
  help: 'Events that were applied but probably did not do what their producer meant.',
};
const STALLED = {
  name: 'ordertally_jobs_stalled_total',
  help: 'Jobs taken back from a worker that died or lost its lock.',
};
const LATENCY = {
  name: 'ordertally_job_latency_seconds',
  help: 'Time from when a job was due to having applied it.',
  buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120, 600],
};

type Counted = 'applied' | 'repeat' | 'retried' | 'failed' | 'warned' | 'stalled';

/** What a worker counts of one queue's jobs. */
export class JobMetrics {
  /** Valid events since the start, and when a job was last run. */
  handled = 0;
  progressAt = Date.now();
  readonly counters: Record<Counted, Counter.Internal>;
  readonly #latency: Histogram.Internal<string>;
  readonly #mayLog = throttle();

  constructor(
    queue: string,
    private readonly context: Context,
  ) {
    const perQueue = { labelNames: ['queue'], registers: [context.metrics] };
    const events = new Counter({ ...EVENTS, ...perQueue, labelNames: ['queue', 'outcome'] });
    this.counters = {
      applied: events.labels(queue, 'applied'),
      repeat: events.labels(queue, 'repeat'),
      retried: events.labels(queue, 'retried'),
      failed: events.labels(queue, 'failed'),
      warned: new Counter({ ...WARNINGS, ...perQueue }).labels(queue),
      stalled: new Counter({ ...STALLED, ...perQueue }).labels(queue),
    };
    this.#latency = new Histogram({ ...LATENCY, ...perQueue }).labels(queue);
    // A series that starts at 0 lets an alert see its first increase.
    for (const counter of Object.values(this.counters)) counter.inc(0);
  }

  count(job: StoredJob, validEvents: number, outcomes: Outcome[]): void {
    this.handled += validEvents;
    this.progressAt = Date.now();
    const done = { applied: 0, repeat: 0 };
    for (const outcome of outcomes) {
      if (!isDone(outcome)) continue;
      done[outcome.kind]++;
      const { warning } = outcome;
      if (warning) this.counters.warned.inc();
      if (warning && this.#mayLog())
        this.context.log.warn({ jobId: job.id, warning }, 'event applied with a warning');
    }
    if (done.applied > 0) this.counters.applied.inc(done.applied);
    if (done.repeat > 0) this.counters.repeat.inc(done.repeat);
    if (done.applied + done.repeat > 0)
      this.#latency.observe(Math.max(0, this.progressAt - job.dueAt) / 1000);
  }
}
