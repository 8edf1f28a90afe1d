import { Counter, Histogram } from 'prom-client';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/context.js';
import { isOutage } from '../runtime/redis/outage.js';
import { WAITING_LISTS, type WaitingList } from './keys.js';
import { type Loaded, type RowSource, TIMED_OUT } from './sources/source.js';
import { finishLoads, type Lease, LOAD_OUTCOMES, type LoadOutcome, leaseRows } from './write.js';

/** What a lease allows beyond ROW_TIMEOUT, for writing the result. */
const LEASE_MARGIN_MS = 2000;
/** A call starts loads for this long. Rows still due then are left to the next job, on whichever worker. */
const TURN_MS = 250;

type Report = (lease: Lease, results: Loaded[], outcomes: LoadOutcome[], now: number) => void;

/** Counts every load, and logs failures once a minute however many there are. */
function reporter(source: string, { metrics, log }: Context): Report {
  const loads = new Counter({
    name: 'ordertally_row_loads_total',
    help: 'Loads of a row by outcome: changed, unchanged, failed, deferred to a request of its own, or discarded for want of the lease.',
    labelNames: ['outcome'],
    registers: [metrics],
  });
  const lateness = new Histogram({
    name: 'ordertally_row_lateness_seconds',
    help: 'Time from a row being due to its fresh value being stored.',
    buckets: [0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.5, 1, 5, 30, 300],
    registers: [metrics],
  });
  for (const outcome of LOAD_OUTCOMES) loads.inc({ outcome }, 0);
  const mayLog = throttle();
  let failures = 0;

  return ({ rows }, results, outcomes, now) => {
    for (const outcome of LOAD_OUTCOMES)
      loads.inc({ outcome }, outcomes.filter((one) => one === outcome).length);
    let failure: { rowId: string; reason: string } | undefined;
    for (const [index, { rowId, dueAt }] of rows.entries()) {
      const [loaded, outcome] = [results[index], outcomes[index]];
      if (outcome === 'deferred') continue;
      if (loaded?.kind === 'failed') {
        failure = { rowId, reason: loaded.reason };
        failures++;
      } else if (outcome !== 'discarded') lateness.observe(Math.max(0, now - dueAt) / 1000);
    }
    if (!failure || !mayLog()) return;
    log.warn({ source, ...failure, failures }, 'rows could not be loaded; their last values stay');
    failures = 0;
  };
}

/**
 * Loads due rows with at most ROW_CONCURRENCY requests under way in the process. A row is leased only when a
 * request can start at once, so rows wait in their sorted set, never in memory or in jobs.
 *
 * A request that takes unusually long is cut short, and its rows move to the list `alone`, to be asked for one by
 * one. A row that is cut short again moves to `slow`. Only those get all of ROW_TIMEOUT, and no job waits for them.
 */
export class Refresher {
  readonly #busy: Record<WaitingList, number> = { slow: 0, retries: 0, schedule: 0, alone: 0 };
  readonly #slowLoads = new Set<Promise<void>>();
  /** The lists take turns, across calls too, so that none is starved. */
  readonly #turns = new Set(WAITING_LISTS);
  readonly #report: Report;
  readonly #mayLog = throttle();
  /** How long the last 15 successful requests took. */
  #durations: number[] = [];

  constructor(
    private readonly source: RowSource,
    private readonly context: Context,
  ) {
    this.#report = reporter(source.label, context);
  }

  /** Resolves when the loads that it started are stored, slow ones aside. Never throws: what is not done stays due. */
  async refresh(): Promise<void> {
    const lists = new Set(WAITING_LISTS);
    const loads = new Set<Promise<void>>();
    const end = performance.now() + TURN_MS;
    while (lists.size > 0 && performance.now() < end) {
      const list = [...this.#turns].find((name) => lists.has(name) && this.#hasRoom(name));
      if (!list) {
        if (loads.size === 0) break;
        await Promise.race(loads);
        continue;
      }
      this.#turns.delete(list);
      this.#turns.add(list);
      this.#busy[list]++;
      const underWay = list === 'slow' ? this.#slowLoads : loads;
      const lease = await this.#lease(list).catch((error: unknown) => this.#redisFailed(error));
      if (!lease?.more) lists.delete(list);
      const load = this.#load(lease)
        .catch((error: unknown) => this.#redisFailed(error))
        .then(() => {
          this.#busy[list]--;
          underWay.delete(load);
        });
      underWay.add(load);
    }
    await Promise.all(loads);
  }

  /** Resolves when the slow loads under way are stored. */
  async idle(): Promise<void> {
    await Promise.all(this.#slowLoads);
  }

  /** Slow and failing rows each get half the requests at most, so any number of them leaves room for others. */
  #hasRoom(list: WaitingList): boolean {
    const most = this.context.config.ROW_CONCURRENCY;
    const share = list === 'slow' || list === 'retries' ? Math.max(1, Math.floor(most / 2)) : most;
    return Object.values(this.#busy).reduce((sum, count) => sum + count) < most && this.#busy[list] < share;
  }

  async #lease(list: WaitingList): Promise<Lease> {
    const { store, config } = this.context;
    const limit = list === 'alone' || list === 'slow' ? 1 : this.source.batchSize;
    const leaseMs = config.ROW_TIMEOUT + LEASE_MARGIN_MS;
    return leaseRows(store, { list, limit, leaseMs }, await store.now());
  }

  /** When a request is cut short: soon, but well after the time that this source usually needs. */
  #cutoffMs(): number {
    const timeoutMs = this.context.config.ROW_TIMEOUT;
    const median = this.#durations.toSorted((a, b) => a - b)[(this.#durations.length - 1) >> 1] ?? 0;
    return Math.ceil(Math.min(timeoutMs, Math.max(100, timeoutMs / 20, 4 * median)));
  }

  async #load(lease: Lease | undefined): Promise<void> {
    if (!lease?.rows.length) return;
    const { store, config } = this.context;
    const isSlow = lease.list === 'slow';
    const rowIds = lease.rows.map(({ rowId }) => rowId);
    const start = performance.now();
    const results = await this.source.load(rowIds, isSlow ? config.ROW_TIMEOUT : this.#cutoffMs());
    const tookMs = performance.now() - start;
    if (results.every(({ kind }) => kind !== 'failed'))
      this.#durations = [...this.#durations.slice(-14), tookMs];
    const wasSlow = isSlow && (results.includes(TIMED_OUT) || tookMs > this.#cutoffMs());
    const outcomes = await finishLoads(store, lease, results, await store.now(), wasSlow);
    this.#report(lease, results, outcomes, await store.now());
  }

  /** Failing the job would gain nothing, and the scheduler would add dozens more a second to fail likewise. */
  #redisFailed(error: unknown): undefined {
    const { outage, log } = this.context;
    if (isOutage(error)) outage.failed(error);
    else if (this.#mayLog()) log.error({ err: error }, 'rows cannot be refreshed');
  }
}
