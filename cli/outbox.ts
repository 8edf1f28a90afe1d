import { setTimeout as sleep } from 'node:timers/promises';
import type { Prepared } from '../shared/client/prepare.js';
import { Producer } from '../shared/client/producer.js';
import type { Receipt } from '../shared/client/receipt.js';
import { countJobs } from '../shared/runtime/bullmq/stored.js';
import { liveProcesses } from '../shared/runtime/process/presence.js';
import type { Store } from '../shared/runtime/redis/store.js';

/** Batches sent and not yet applied: enough to keep workers busy, and all that is ever held in memory. */
export const MAX_BATCHES_IN_FLIGHT = 50;
/** Jobs waiting in a queue, whoever added them, at which sending pauses. */
export const MAX_BACKLOG = 200;
/** How long a wait lasts before its cause is looked for. */
const PATIENCE_MS = 2000;

interface Sent {
  receipt: Receipt;
  queues: string[];
  /** Where each event came from. */
  places: string[];
}

interface Listener {
  /** A worker gave up on an event. */
  failed(place: string, reason: string): void;
  /** An event was applied, but probably did not do what was meant. */
  warned(place: string, message: string): void;
  /** Something that the user should know, said once. */
  warn(message: string): void;
}

/** What became of the events that were waited for. A warning is about a new or an unchanged one. */
export type Applied = Record<'fresh' | 'unchanged' | 'warned' | 'failed', number>;

export const describeApplied = ({ fresh, unchanged, warned }: Applied): string =>
  `${fresh.toLocaleString('en')} new, ${unchanged.toLocaleString('en')} unchanged, ${warned.toLocaleString('en')} warned of`;

/** Sends batches of valid events no faster than the workers apply them. */
export class Outbox {
  readonly applied: Applied = { fresh: 0, unchanged: 0, warned: 0, failed: 0 };
  readonly #inFlight: Sent[] = [];
  readonly #warned = new Set<string>();
  readonly #producer: Producer;

  constructor(
    private readonly store: Store,
    private readonly listener: Listener,
  ) {
    this.#producer = new Producer(store);
  }

  async send(batch: { prepared: Prepared; place: string }[]): Promise<void> {
    const events = batch.map(({ prepared }) => prepared);
    const places = batch.map(({ place }) => place);
    const queues = [...new Set(events.map(({ queue }) => queue))];
    if (this.#inFlight.length >= MAX_BATCHES_IN_FLIGHT) await this.#settleOldest();
    for (const queue of queues) await this.#awaitRoom(queue);
    this.#inFlight.push({ receipt: await this.#producer.enqueue(events), queues, places });
  }

  /** With `wait`, returns once every event has been applied or has failed. */
  async finish(wait: boolean): Promise<void> {
    while (wait && this.#inFlight.length > 0) await this.#settleOldest();
    await this.#explainDelay(this.#inFlight.flatMap(({ queues }) => queues));
  }

  async #settleOldest(): Promise<void> {
    const { receipt, queues, places } = this.#inFlight.shift() as Sent;
    let result = await receipt.wait(PATIENCE_MS);
    while (result.pending.length > 0) {
      await this.#explainDelay(queues);
      result = await receipt.wait(PATIENCE_MS);
    }
    for (const { index, reason } of result.rejected) this.listener.failed(places[index] as string, reason);
    for (const { index, message } of result.warnings) this.listener.warned(places[index] as string, message);
    this.applied.fresh += places.length - result.rejected.length - result.unchanged.length;
    this.applied.unchanged += result.unchanged.length;
    this.applied.warned += result.warnings.length;
    this.applied.failed += result.rejected.length;
  }

  async #awaitRoom(queue: string): Promise<void> {
    let explainAt = Date.now() + PATIENCE_MS;
    while ((await this.store.read(() => countJobs(this.store, queue, ['waiting']))).waiting >= MAX_BACKLOG) {
      if (Date.now() >= explainAt) {
        await this.#explainDelay([queue]);
        this.#warn(`The ${queue} queue has a backlog; sending goes on as it drains.`);
        explainAt = Date.now() + PATIENCE_MS;
      }
      await sleep(50);
    }
  }

  async #explainDelay(queues: string[]): Promise<void> {
    const running = await this.store.use(() => liveProcesses(this.store));
    for (const queue of new Set(queues)) {
      if (await this.store.use(() => this.store.queue(queue).isPaused()))
        this.#warn(`The ${queue} queue is paused. Its events wait for \`ordertally resume ${queue}\`.`);
      else if (!running.some(({ name }) => name === queue))
        this.#warn(`No ${queue} worker is running. Its events wait for \`ordertally up\`.`);
    }
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.listener.warn(message);
    this.#warned.add(message);
  }
}
