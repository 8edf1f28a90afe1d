import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/log.js';
import { isOutage } from '../runtime/redis/outage.js';
import { WAITING_LISTS, type WaitingList } from './keys.js';
import { type Lease, leaseRows, settleRows } from './leases.js';
import { LoadReport } from './load-report.js';
import { type RowSource, TIMED_OUT } from './sources/source.js';

/** What a lease allows beyond ROW_TIMEOUT, for writing the result. */
const LEASE_MARGIN_MS = 2000;
/** A call starts loads for this long. Rows still due then are left to the next job, on whichever worker. */
const TURN_MS = 250;

/** How long a request may take before its rows are set apart: short, but well above what this source needs. */
class Patience {
  #latest: number[] = [];

  constructor(private readonly timeoutMs: number) {}

  answeredIn(ms: number): void {
    this.#latest = [...this.#latest.slice(-14), ms];
  }

  get ms(): number {
    const median = this.#latest.toSorted((a, b) => a - b)[(this.#latest.length - 1) >> 1] ?? 0;
    return Math.ceil(Math.min(this.timeoutMs, Math.max(100, this.timeoutMs / 20, 4 * median)));
  }
}

/**
 * Loads due rows with at most ROW_CONCURRENCY requests under way in the process. A row is leased only when a
 * request can start at once, so rows wait in their sorted set, never in memory or in jobs.
 *
 * A request that outlasts the patience is cut short and its rows are asked for `alone`. One that is cut short
 * again is `slow`. Only those get all of ROW_TIMEOUT, and they hold up no job and share no query.
 */
export class Refresher {
  readonly #busy: Record<WaitingList, number> = { slow: 0, retries: 0, schedule: 0, alone: 0 };
  readonly #slowLoads = new Set<Promise<void>>();
  /** The lists take turns, across calls too, so that none is starved. */
  readonly #turns = new Set(WAITING_LISTS);
  readonly #patience: Patience;
  readonly #report: LoadReport;
  readonly #mayLog = throttle();

  constructor(
    private readonly source: RowSource,
    private readonly context: Context,
  ) {
    this.#patience = new Patience(context.config.ROW_TIMEOUT);
    this.#report = new LoadReport(source.label, context);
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
    return leaseRows(
      store,
      { list, limit, leaseMs: config.ROW_TIMEOUT + LEASE_MARGIN_MS },
      await store.now(),
    );
  }

  async #load(lease: Lease | undefined): Promise<void> {
    if (!lease?.rows.length) return;
    const { store, config } = this.context;
    const isSlow = lease.list === 'slow';
    const rowIds = lease.rows.map(({ rowId }) => rowId);
    const start = performance.now();
    const results = await this.source.load(rowIds, isSlow ? config.ROW_TIMEOUT : this.#patience.ms);
    const tookMs = performance.now() - start;
    if (results.every(({ kind }) => kind !== 'failed')) this.#patience.answeredIn(tookMs);
    const wasSlow = isSlow && (results.includes(TIMED_OUT) || tookMs > this.#patience.ms);
    const settled = await settleRows(store, lease, results, await store.now(), wasSlow);
    this.#report.add(lease, results, settled, await store.now());
  }

  /** Failing the job would gain nothing, and the scheduler would add dozens more a second to fail likewise. */
  #redisFailed(error: unknown): undefined {
    const { outage, log } = this.context;
    if (isOutage(error)) outage.failed(error);
    else if (this.#mayLog()) log.error({ err: error }, 'rows cannot be refreshed');
  }
}
