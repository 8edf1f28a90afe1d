import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import { isOutage } from '../redis/outage.js';
import type { Logger } from './log.js';

const RETRY_MS = 250;
/** A partial outage lets some calls through, so it is over only after two heartbeats without a failure. */
const QUIET_MS = 2000;

/** Waits out outages, logging each once, and its end with the downtime. */
export class OutageWatch {
  #since: number | undefined;
  #lastFailure = 0;

  constructor(private readonly log: Logger) {}

  get active(): boolean {
    return this.#since !== undefined;
  }

  failed(error: unknown): void {
    this.#lastFailure = Date.now();
    if (this.active) return;
    this.#since = this.#lastFailure;
    this.log.error({ reason: messageOf(error) }, 'Redis is unavailable; waiting for it');
  }

  succeeded(): void {
    if (this.#since === undefined || Date.now() - this.#lastFailure < QUIET_MS) return;
    this.log.info({ downtimeMs: this.#lastFailure - this.#since }, 'Redis is back');
    this.#since = undefined;
  }

  /** Repeats `work`, which must be harmless to repeat, until it succeeds or fails for another reason. */
  async outlast<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        const result = await work();
        this.succeeded();
        return result;
      } catch (error) {
        if (!isOutage(error)) throw error;
        this.failed(error);
        await sleep(RETRY_MS);
      }
    }
  }
}
