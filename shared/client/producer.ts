import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Event } from '../queues.js';
import { UnavailableError } from '../runtime/errors.js';
import { MAX_JOB_BYTES, MAX_JOB_EVENTS } from '../runtime/events/events.js';
import { SENT } from '../runtime/jobs/reports.js';
import { checkLayout } from '../runtime/redis/format.js';
import type { Store } from '../runtime/redis/store.js';
import { type Prepared, prepare, Stamps } from './prepare.js';
import { Receipt, type Ticket } from './receipt.js';

/** Redis did not confirm some of the events. Sending `events` again is safe, as they keep their stamps. */
export class SendError extends UnavailableError {
  override name = 'SendError';
  declare readonly events: Event[];

  constructor(message: string, events: Event[]) {
    super(message);
    // Not enumerable, so that logging the error logs no tokens.
    Object.defineProperty(this, 'events', { value: events });
  }
}

/** A job that is still taking events. */
interface OpenJob {
  id: string;
  timestamp: number;
  events: Event[];
  bytes: number;
  stored: Promise<void>;
}

/** Joins the events sent in one turn of the event loop into as few jobs as the limits allow. */
export class Producer {
  readonly stamps = new Stamps();
  readonly #open = new Map<string, OpenJob>();
  readonly #storing = new Set<Promise<void>>();

  constructor(
    private readonly store: Store,
    /** Under the wrong key names, jobs would fill a queue that nobody reads. The format's version never matters. */
    private readonly check = store.oncePerConnection(async () => void (await checkLayout(store))),
  ) {}

  async send(inputs: readonly unknown[]): Promise<Receipt> {
    return this.enqueue(prepare(inputs, this.stamps));
  }

  async enqueue(prepared: Prepared[]): Promise<Receipt> {
    const stored = new Set<Promise<void>>();
    const tickets = prepared.map((item): Ticket => {
      const job = this.#jobFor(item);
      stored.add(job.stored);
      job.bytes += item.bytes;
      const position = job.events.push(item.event) - 1;
      return { queue: item.queue, jobId: job.id, timestamp: job.timestamp, position };
    });
    try {
      await Promise.all(stored);
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      const events = prepared.map(({ event }) => event);
      throw new SendError(error.message, events);
    }
    return new Receipt(this.store, tickets);
  }

  #jobFor({ queue, bytes }: Prepared): OpenJob {
    const open = this.#open.get(queue);
    if (open && open.events.length < MAX_JOB_EVENTS && open.bytes + bytes <= MAX_JOB_BYTES) return open;

    const stored = nextTurn().then(() => this.#add(queue, job));
    const job: OpenJob = { id: SENT + randomUUID(), timestamp: Date.now(), events: [], bytes: 0, stored };
    const forget = (): boolean => this.#storing.delete(stored);
    this.#storing.add(stored);
    stored.then(forget, forget);
    this.#open.set(queue, job);
    return job;
  }

  async #add(queue: string, job: OpenJob): Promise<void> {
    if (this.#open.get(queue) === job) this.#open.delete(queue);
    const [first, second] = job.events;
    const [name, data] = first && !second ? [first.type, first] : ['batch', job.events];
    await this.store.write(async () => {
      await this.check();
      await this.store.queue(queue).add(name, data, { jobId: job.id, timestamp: job.timestamp });
    });
  }

  /** Resolves when every send so far has succeeded or failed, and whatever is sent next gets a later stamp. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#storing);
    await sleep(this.stamps.leadMs(Date.now()));
  }
}
