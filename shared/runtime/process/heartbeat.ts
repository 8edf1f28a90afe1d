import { hostname } from 'node:os';
import type { Context, Service } from './context.js';
import { MetricsFlusher } from './fleet-metrics.js';
import { expectProcesses, liveProcesses, type Presence, removePresence, writePresence } from './presence.js';
import { repeat } from './repeat.js';

export const HEARTBEAT_MS = 1000;
/** A longer gap between beats means that the process was stopped or Redis was away. */
const GAP_MS = 3 * HEARTBEAT_MS;
/** A process with nothing new to say reports this often. */
const QUIET_MS = 2500;
/** How often it says again that it is expected to run, as an `up` elsewhere may have left it out. */
const EXPECT_MS = 10_000;

/** Once a second: says that the process lives, flushes its metrics, and asks whether it is stuck. */
export class Heartbeat {
  /** Why the process should be restarted, once it should. */
  trouble: string | undefined;
  readonly #presence: Presence;
  readonly #flusher: MetricsFlusher;
  readonly #stopping = new AbortController();
  readonly #beating: Promise<void>;
  readonly #expect: () => Promise<void>;
  #previous = { handled: 0, at: 0 };
  #checkedAt = Date.now();
  #excusedUntil = 0;

  constructor(
    name: string,
    private readonly service: Service,
    private readonly context: Context,
    private readonly onTrouble: (reason: string) => void,
  ) {
    const { store, metrics } = context;
    const self = { name, host: hostname(), pid: process.pid };
    this.#presence = { ...self, startedAt: 0, seenAt: 0, memoryBytes: 0, eventsPerSecond: 0 };
    this.#flusher = new MetricsFlusher(store, metrics);
    this.#expect = store.cached(() => expectProcesses(store, [name], true), EXPECT_MS);
    const task = { name: 'heartbeat', everyMs: HEARTBEAT_MS, run: (now: number) => this.#beat(now) };
    // Listing the live processes forgets the dead, so that a crash loop cannot grow the list.
    this.#beating = liveProcesses(store)
      .catch(() => {})
      .then(() => repeat(task, context, this.#stopping.signal));
  }

  async #beat(now: number): Promise<void> {
    await this.#report(now);
    this.trouble ??= await this.#check();
    if (this.trouble) this.onTrouble(this.trouble);
  }

  async #report(now: number): Promise<void> {
    const [presence, previous] = [this.#presence, this.#previous];
    const handled = this.service.handled?.() ?? 0;
    this.#previous = { handled, at: now };
    const hasNews = handled > previous.handled || presence.eventsPerSecond > 0 || this.context.outage.active;
    if (!hasNews && Math.abs(now - presence.seenAt) <= QUIET_MS) return;

    const seconds = Math.max(HEARTBEAT_MS, now - previous.at) / 1000;
    presence.eventsPerSecond = Math.round((handled - previous.handled) / seconds);
    presence.startedAt ||= now;
    Object.assign(presence, { seenAt: now, memoryBytes: process.memoryUsage.rss(), trouble: this.trouble });
    await Promise.all([writePresence(this.context.store, presence), this.#flusher.flush(), this.#expect()]);
  }

  /** Time in which the service could not have worked does not count against it. */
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
