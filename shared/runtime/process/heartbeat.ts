import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isOutage } from '../redis/outage.js';
import type { Context, Service } from './context.js';
import { MetricsFlusher } from './fleet-metrics.js';
import {
  expectProcesses,
  HEARTBEAT_MS,
  liveProcesses,
  type Presence,
  removePresence,
  writePresence,
} from './presence.js';

/** A longer gap between beats means that the process was stopped or Redis was away. */
const GAP_MS = 3 * HEARTBEAT_MS;

const EXPECT_MS = 10_000;

/** A timer may fire this early. */
const SLACK_MS = 20;

/** Does `work` once a second until `signal` aborts. Never throws. */
export async function everyBeat(
  { store, outage, log }: Context,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    try {
      await store.use(work);
      outage.succeeded();
    } catch (error) {
      if (isOutage(error)) outage.failed(error);
      else log.warn({ err: error }, 'heartbeat failed');
    }
    // On the second, since waking a process, and Redis, costs more than the work.
    await sleep(HEARTBEAT_MS - ((Date.now() + SLACK_MS) % HEARTBEAT_MS) + SLACK_MS, undefined, {
      signal,
    }).catch(() => {});
  }
}

/** Once a second: says that the process lives, flushes its metrics, and asks whether it is stuck. */
export class Heartbeat {
  readonly #presence: Presence;
  readonly #flusher: MetricsFlusher;
  readonly #stopping = new AbortController();
  readonly #beating: Promise<void>;
  /** Repeated, as an `up` elsewhere may leave out what runs here. */
  readonly #expect: () => Promise<void>;
  #handled = 0;
  #checkedAt = Date.now();
  #excusedUntil = 0;

  constructor(
    name: string,
    private readonly service: Service,
    private readonly context: Context,
    private readonly onTrouble: (reason: string) => void,
  ) {
    const self = { name, host: hostname(), pid: process.pid };
    this.#presence = { ...self, startedAt: 0, seenAt: 0, memoryBytes: 0, eventsPerSecond: 0 };
    this.#flusher = new MetricsFlusher(context.store, context.metrics);
    this.#expect = context.store.cached(() => expectProcesses(context.store, [name], true), EXPECT_MS);
    this.#beating = this.#loop();
  }

  get trouble(): string | undefined {
    return this.#presence.trouble;
  }

  async #loop(): Promise<void> {
    // Each start clears away the killed, so that a crash loop cannot grow the list.
    await liveProcesses(this.context.store).catch(() => {});
    await everyBeat(this.context, this.#stopping.signal, () => this.#beat());
  }

  async #beat(): Promise<void> {
    const { store } = this.context;
    const presence = this.#presence;
    const now = await store.now();
    presence.startedAt ||= now;
    const handled = this.service.handled?.() ?? 0;
    const seconds = Math.max(HEARTBEAT_MS, now - presence.seenAt) / 1000;
    presence.eventsPerSecond = Math.round((handled - this.#handled) / seconds);
    presence.seenAt = now;
    presence.memoryBytes = process.memoryUsage.rss();
    this.#handled = handled;
    await Promise.all([writePresence(store, presence), this.#flusher.flush(), this.#expect()]);
    presence.trouble ??= await this.#check();
    if (presence.trouble) this.onTrouble(presence.trouble);
  }

  /** Time in which the service could not have worked is not held against it. */
  async #check(): Promise<string | undefined> {
    const trouble = await this.service.trouble?.();
    const now = Date.now();
    if (now - this.#checkedAt > GAP_MS) this.#excusedUntil = now + this.context.config.STUCK_AFTER;
    this.#checkedAt = now;
    return now < this.#excusedUntil ? undefined : trouble;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#beating;
    await Promise.allSettled([this.#flusher.flush(), removePresence(this.context.store, this.#presence)]);
  }
}
