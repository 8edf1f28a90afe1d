import type { BaseEvent, EventOf, QueueEvents, Received } from '../events/events.js';
import type { Context } from '../process/context.js';

/** What became of one event. A reason is shown to operators, so it must hold no token. */
export type Outcome =
  /** A `warning` says that the event probably did not do what its producer meant. */
  | { kind: 'applied'; warning?: string }
  /** Done, with no effect: a repeat, or older than what is stored. */
  | { kind: 'repeat'; warning?: string }
  /** Try again with backoff, up to JOB_ATTEMPTS. */
  | { kind: 'retry'; reason: string }
  /** Give up: the event becomes a failed job. */
  | { kind: 'rejected'; reason: string }
  /** Come back later, using no attempt. */
  | { kind: 'later'; delayMs: number };

export const APPLIED: Outcome = { kind: 'applied' };
export const REPEAT: Outcome = { kind: 'repeat' };
export const rejected = (reason: string): Outcome => ({ kind: 'rejected', reason });
export const retry = (reason: string): Outcome => ({ kind: 'retry', reason });
export const later = (delayMs: number): Outcome => ({ kind: 'later', delayMs });

export const isDone = (outcome: Outcome): outcome is Extract<Outcome, { kind: 'applied' | 'repeat' }> =>
  outcome.kind === 'applied' || outcome.kind === 'repeat';

/** A job as it is in Redis, and so untrusted. */
export interface StoredJob {
  id: string;
  name: string;
  /** Its data. It stays text because parsed data, held for a whole batch, doubles a worker's memory. */
  text: string;
  /** When it was added. */
  timestamp: number;
  /** When its producer's delay, if any, ended. */
  dueAt: number;
  /** BullMQ's progress, where an earlier attempt may have left its report. */
  progress?: unknown;
}

export interface Handler<Event extends BaseEvent> {
  /**
   * Applies a batch and gives one outcome per event, in order. It must be harmless to repeat, and several
   * calls may be under way at once. Redis's errors are left to the runner, which waits out outages.
   * `now` is by Redis's clock. `signal` aborts when the call has timed out: its events will be tried again, so
   * it should start nothing more.
   */
  handle(events: Received<Event>[], now: number, signal: AbortSignal): Promise<Outcome[]>;
  close?(): Promise<void>;
}

/** Binds a queue's events to their handler. */
export interface JobDefinition<Queue extends QueueEvents = QueueEvents> {
  queue: Queue;
  /** Concurrent jobs are joined into batches of about this many events. With 0 each job runs on its own. */
  batchSize: number;
  open(context: Context): Handler<EventOf<Queue>>;
}

export const defineJobs = <Queue extends QueueEvents>(jobs: JobDefinition<Queue>): JobDefinition<Queue> =>
  jobs;

/** A task returns this if it had nothing to do, and expects nothing soon. */
export const IDLE = Symbol('idle');

/** Work that is repeated. A former leader may still be running it, so two runs must be safe to overlap. */
export interface PeriodicTask {
  name: string;
  /** The pause after a run. A pause of 250 to 1,000 ms ends at the clock's next multiple of it. */
  everyMs: number;
  /** The pause after a run that gives `IDLE`. */
  idleMs?: number;
  /** `now` is by Redis's clock. A long run should return when `signal` aborts: on a stop, or the loss of the lead. */
  run(now: number, signal: AbortSignal): Promise<unknown>;
  /** Called after a run that failed or that an outage prevented. */
  onFailure?(): void;
}
