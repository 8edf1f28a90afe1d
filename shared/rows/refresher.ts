import type { Context } from '../runtime/context.js';
import { isOutage } from '../runtime/outage.js';
import { throttle } from '../runtime/throttle.js';
import type { WaitingList } from './keys.js';
import { type Lease, leaseRows, settleRows } from './leases.js';
import { LoadReport } from './load-report.js';
import type { RowSource } from './source.js';

/** What a lease allows beyond ROW_TIMEOUT, for writing the result. */
const LEASE_MARGIN_MS = 2000;
/** A call starts loads for this long. Rows still due then are left to the next job, on whichever worker. */
const TURN_MS = 250;

/**
 * Loads due rows with at most ROW_CONCURRENCY requests under way in the process. A row is leased only when a
 * request can start at once, so rows wait in their sorted set, never in memory or in jobs.
 */
export class Refresher {
  readonly #busy: Record<WaitingList, number> = { retries: 0, schedule: 0 };
  readonly #report: LoadReport;
  readonly #mayLog = throttle();

  constructor(
    private readonly source: RowSource,
    private readonly context: Context,
  ) {
    this.#report = new LoadReport(source.label, context);
  }

  /** Resolves when the loads that it started are stored. Never throws: what is not done stays due. */
  async refresh(): Promise<void> {
    const lists = new Set<WaitingList>(['retries', 'schedule']);
    const loads = new Set<Promise<void>>();
    const end = performance.now() + TURN_MS;
    while (lists.size > 0 && performance.now() < end) {
      const list = [...lists].find((name) => this.#hasRoom(name));
      if (!list) {
        if (loads.size === 0) break;
        await Promise.race(loads);
        continue;
      }
      this.#busy[list]++;
      const lease = await this.#lease(list).catch((error: unknown) => this.#redisFailed(error));
      if (!lease?.more) lists.delete(list);
      const load = this.#load(lease)
        .catch((error: unknown) => this.#redisFailed(error))
        .then(() => {
          this.#busy[list]--;
          loads.delete(load);
        });
      loads.add(load);
    }
    await Promise.all(loads);
  }

  /** Failing rows get half the requests at most, so that any number of them leaves room for the others. */
  #hasRoom(list: WaitingList): boolean {
    const most = this.context.config.ROW_CONCURRENCY;
    const { retries, schedule } = this.#busy;
    return retries + schedule < most && (list === 'schedule' || retries < Math.max(1, Math.floor(most / 2)));
  }

  #lease(list: WaitingList): Promise<Lease> {
    const { store, config } = this.context;
    const terms = { list, limit: this.source.batchSize, leaseMs: config.ROW_TIMEOUT + LEASE_MARGIN_MS };
    return leaseRows(store, terms, Date.now());
  }

  async #load(lease: Lease | undefined): Promise<void> {
    if (!lease?.rows.length) return;
    const results = await this.source.load(lease.rows.map(({ rowId }) => rowId));
    const settled = await settleRows(this.context.store, lease, results, Date.now());
    this.#report.add(lease, results, settled, Date.now());
  }

  /** Failing the job would gain nothing, and the scheduler would add dozens more a second to fail likewise. */
  #redisFailed(error: unknown): undefined {
    const { outage, log } = this.context;
    if (isOutage(error)) outage.failed(error);
    else if (this.#mayLog()) log.error({ err: error }, 'rows cannot be refreshed');
  }
}
