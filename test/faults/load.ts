import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, SendError } from '../../shared/client/index.js';

const PER_SEND = 2000;
const TRICKLE = 50;
const PAUSE_MS = 100;

/** A well-behaved producer: it sends again whatever was not acknowledged, so the final set is known. */
export class Load {
  readonly acknowledged = [];
  refusals = 0;
  #stopped = false;

  constructor(
    private readonly client: Client,
    private readonly next: () => unknown,
  ) {}

  async send(events) {
    for (let unsent = events; unsent && !this.#stopped; ) {
      try {
        await this.client.send(unsent);
        this.acknowledged.push(...unsent);
        unsent = undefined;
      } catch (error) {
        if (!(error instanceof SendError)) throw error;
        this.refusals++;
        unsent = error.events;
        await sleep(PAUSE_MS);
      }
    }
  }

  async burst(count: number) {
    for (let left = count; left > 0 && !this.#stopped; left -= PER_SEND) {
      await this.send(Array.from({ length: Math.min(left, PER_SEND) }, this.next));
    }
  }

  /** Injects a fault while a burst is being sent, and keeps a trickle going for as long as it lasts. */
  async during<T>(count: number, fault: () => Promise<T>) {
    let over = false;
    const sending = async () => {
      await this.burst(count);
      while (!over && !this.#stopped) await Promise.all([this.burst(TRICKLE), sleep(PAUSE_MS)]);
    };
    const injecting = fault().finally(() => {
      over = true;
    });
    const [result] = await Promise.all([injecting, sending()]);
    return result;
  }

  stop() {
    this.#stopped = true;
  }
}
