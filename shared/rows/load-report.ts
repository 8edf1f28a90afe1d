import { Counter, Histogram } from 'prom-client';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/log.js';
import type { Lease, Settled } from './leases.js';
import type { Loaded } from './sources/source.js';

const OUTCOMES: Settled[] = ['changed', 'unchanged', 'failed', 'deferred', 'discarded'];

/** Counts every load, and logs failures once a minute however many there are. */
export class LoadReport {
  readonly #loads: Counter<'outcome'>;
  readonly #lateness: Histogram;
  readonly #mayLog = throttle();
  #unlogged = 0;

  constructor(
    private readonly source: string,
    private readonly context: Context,
  ) {
    const registers = [context.metrics];
    this.#loads = new Counter({
      name: 'ordertally_row_loads_total',
      help: 'Loads of a row by outcome: changed, unchanged, failed, deferred to a request of its own, or discarded for want of the lease.',
      labelNames: ['outcome'],
      registers,
    });
    this.#lateness = new Histogram({
      name: 'ordertally_row_lateness_seconds',
      help: 'Time from a row being due to its fresh value being stored.',
      buckets: [0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.5, 1, 5, 30, 300],
      registers,
    });
    for (const outcome of OUTCOMES) this.#loads.inc({ outcome }, 0);
  }

  add({ rows }: Lease, results: Loaded[], settled: Settled[], now: number): void {
    for (const outcome of OUTCOMES) {
      this.#loads.inc({ outcome }, settled.filter((other) => other === outcome).length);
    }
    let failure: { rowId: string; reason: string } | undefined;
    for (const [index, { rowId, dueAt }] of rows.entries()) {
      if (settled[index] === 'deferred') continue;
      const loaded = results[index];
      if (loaded?.kind === 'failed') {
        failure = { rowId, reason: loaded.reason };
        this.#unlogged++;
      } else if (settled[index] !== 'discarded') {
        this.#lateness.observe(Math.max(0, now - dueAt) / 1000);
      }
    }
    if (!failure || !this.#mayLog()) return;
    this.context.log.warn(
      { source: this.source, ...failure, failures: this.#unlogged },
      'rows could not be loaded; their last values stay',
    );
    this.#unlogged = 0;
  }
}
