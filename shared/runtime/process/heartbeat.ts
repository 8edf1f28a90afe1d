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
/** A process with nothing new to say reports this often. */
const QUIET_MS = 2500;

/** A timer may fire this early. */
const SLACK_MS = 20;

/** Waits for the clock's next multiple of `everyMs`. Waking a process costs more than most periodic work, so they wake together. */
export async function nextTick(everyMs: number, signal: AbortSignal): Promise<void> {
  await sleep(everyMs - ((Date.now() + SLACK_MS) % everyMs) + SLACK_MS, undefined, { signal }).catch(
    () => {},
  );
}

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
    await nextTick(HEARTBEAT_MS, signal);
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
  #beatAt = 0;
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
    const presence = this.#presence;
    const now = await this.context.store.now();
    const handled = this.service.handled?.() ?? 0;
    const seconds = Math.max(HEARTBEAT_MS, now - this.#beatAt) / 1000;
    const rate = Math.round((handled - this.#handled) / seconds);
    const hasNews = handled > this.#handled || presence.eventsPerSecond > 0 || this.context.outage.active;
    [this.#handled, this.#beatAt] = [handled, now];
    if (hasNews || Math.abs(now - presence.seenAt) > QUIET_MS) await this.#report(now, rate);
    presence.trouble ??= await this.#check();
    if (presence.trouble) this.onTrouble(presence.trouble);
  }

  async #report(now: number, eventsPerSecond: number): Promise<void> {
    const presence = this.#presence;
    presence.startedAt ||= now;
    Object.assign(presence, { seenAt: now, eventsPerSecond, memoryBytes: process.memoryUsage.rss() });
    await Promise.all([writePresence(this.context.store, presence), this.#flusher.flush(), this.#expect()]);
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
