import { isDeepStrictEqual } from 'node:util';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { createClient } from '../../../shared/client/index.js';
import { purchaseJobs } from '../../../shared/rankings/jobs.js';
import { consume } from '../../../shared/runtime/jobs/runner.js';
import { loadConfig, storeOptions } from '../../../shared/runtime/process/config.js';
import { type Context, createContext } from '../../../shared/runtime/process/context.js';
import { masters } from '../../../shared/runtime/redis/connection.js';
import { compareRankings } from '../../support/compare.js';
import type { Interruptible, Plan } from '../../support/interrupt.js';
import { recount } from '../../support/recount.js';
import type { Trial } from '../trial.js';

/** Stores what it needs, does its steps inside `stage.interrupted`, and checks the result. */
export type Work = (stage: Stage) => Promise<void>;

export const DAY = 86_400_000;
export const times = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: count }, (_, n) => make(n));
export const iso = (ms: number) => new Date(ms).toISOString();

/** An empty installation for one work, run in this process. */
export class Stage {
  readonly context: Context;
  readonly store: Context['store'];
  readonly client: ReturnType<typeof createClient>;
  interruptions = 0;

  constructor(
    readonly trial: Trial,
    private readonly name: string,
    private readonly server: Interruptible,
  ) {
    const config = loadConfig({ REDIS_URL: server.url, JOB_ATTEMPTS: '1' });
    this.context = createContext(config, pino({ enabled: false }));
    this.store = this.context.store;
    this.client = createClient(storeOptions(config));
  }

  /** Sends events, and waits while workers of these jobs apply them. */
  async apply(events, jobs = [purchaseJobs]) {
    const workers = jobs.map((job) => consume(job, { ...this.context, metrics: new Registry() }));
    try {
      const { rejected, pending } = await (await this.client.send(events)).wait(90_000);
      this.trial.tally.events += events.length;
      this.same('events not applied', [...rejected, ...pending], []);
    } finally {
      await Promise.all(workers.map((worker) => worker.stop()));
    }
  }

  /** Interrupts after steps 1, 2, 4, 8 and so on; in the full form, also after each of the first 24. */
  interrupted<T>(work: () => Promise<T>, plan: Plan = {}) {
    return this.server.during(work, {
      after: (steps) => steps <= this.trial.size(0, 24) || Number.isInteger(Math.log2(steps)),
      ...plan,
      meanwhile: async (steps) => {
        this.interruptions++;
        await plan.meanwhile?.(steps);
      },
    });
  }

  same(what: string, found: unknown, expected: unknown) {
    this.trial.tally.compared++;
    if (isDeepStrictEqual(found, expected)) return;
    this.trial.tally.differing++;
    const [is, should] = [found, expected].map((value) => JSON.stringify(value)?.slice(0, 300));
    this.trial.problems.push(`${this.name}: ${what}: found ${is}, expected ${should}`);
  }

  /** Compares these periods of every seller with a recount of the events. */
  async sameRankings(events, periods: string[]) {
    const { differences } = await compareRankings(this.client, recount(events), periods);
    this.same('rankings that differ', differences, []);
  }

  async keys(pattern: string) {
    return (await Promise.all(masters(this.store.redis).map((node) => node.keys(pattern)))).flat();
  }

  async run(work: Work) {
    try {
      await this.store.use(() => Promise.all(masters(this.store.redis).map((node) => node.flushall())));
      await work(this);
      this.trial.require(this.interruptions > 0, `${this.name}: never interrupted`);
    } catch (error) {
      this.trial.problems.push(`${this.name}: ${error.stack}`);
    }
    await this.client.close();
    this.store.close();
  }
}
