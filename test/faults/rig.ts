import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../../shared/client/index.js';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { isOutage } from '../../shared/runtime/redis/outage.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { compareRankings } from '../support/compare.js';
import { seeded } from '../support/random.js';
import { recount } from '../support/recount.js';
import { until } from '../support/until.js';
import { Crew, type Member } from './crew.js';
import { Load } from './load.js';
import { comparePeople } from './recount-people.js';
import { compareCarts, compareVotes } from './recount-votes.js';
import type { Trial } from './trial.js';
import { workload } from './workload.js';

export const FLEET = ['purchase', 'purchase', 'delist', 'vote', 'follow', 'session', 'scheduler'];
const PATIENCE_MS = 90_000;

/** A fleet of real processes on one Redis, a producer, and the checks on both. */
export class Rig {
  readonly store: Store;
  readonly client: ReturnType<typeof createClient>;
  readonly crew: Crew;
  readonly load: Load;

  constructor(
    private readonly trial: Trial,
    redisUrl: string,
    { replicas = 0, env = {} } = {},
  ) {
    this.store = new Store({ redisUrl });
    this.client = createClient({ redisUrl, replicas });
    trial.own({ stop: () => this.client.close().then(() => this.store.close()) });
    // With one attempt, a fault that used an attempt would leave a failed job.
    const settings = { REDIS_URL: redisUrl, REDIS_REPLICAS: `${replicas}`, JOB_ATTEMPTS: '1', ...env };
    this.crew = trial.own(new Crew(settings));
    const events = workload(seeded(trial.options.seed), trial.size(10, 100), Date.now());
    this.load = trial.own(new Load(this.client, events));
  }

  async start(processes = FLEET) {
    await Promise.all(processes.map((name) => this.crew.start(name)));
    return this;
  }

  /**
   * Asks Redis until it answers and the answer is truthy. Every read here goes this way: while a recount holds up this
   * process for seconds, its connections time out though Redis is well.
   */
  until<T>(check: () => Promise<T>) {
    const patient = () =>
      this.store.use(check).catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
    patient.toString = () => `${check}`;
    return until(patient, PATIENCE_MS);
  }

  /** The jobs that a worker has taken and not finished. */
  async heldBy({ name, pid }: Member) {
    const { redis } = this.store;
    const queue = this.store.queue(name);
    const describe = async (id: string) => {
      const [worker, starts] = await redis.hmget(queue.toKey(id), 'pb', 'ats');
      return { key: queue.toKey(id), worker, starts };
    };
    const jobs = await this.until(async () =>
      Promise.all((await redis.lrange(queue.toKey('active'), 0, -1)).map(describe)),
    );
    return jobs.filter(({ worker }) => worker === `${hostname()}:${pid}`);
  }

  /** Waits until another worker has started each of these jobs. */
  async takenOver(jobs: { key: string; starts: string }[]) {
    for (const { key, starts } of jobs) {
      await this.until(async () => {
        const [startsNow, finished] = await this.store.redis.hmget(key, 'ats', 'finishedOn');
        return startsNow !== starts || finished;
      });
    }
  }

  /** Waits until some purchase is in a worker's hands. */
  working() {
    return this.until(() => this.store.queue('purchase').getActiveCount());
  }

  async backlog() {
    const states = ['waiting', 'active', 'delayed'] as const;
    const queues = ['purchase', 'delist', 'vote', 'follow', 'session'].map((name) => this.store.queue(name));
    const counts = await Promise.all(queues.map((queue) => queue.getJobCountByTypes(...states)));
    return counts.reduce((sum, count) => sum + count);
  }

  async drained() {
    await this.until(async () => (await this.backlog()) === 0 || sleep(100));
  }

  async failedJobs() {
    return (
      await this.until(() => Promise.all(QUEUE_NAMES.map((name) => this.store.queue(name).getFailed())))
    ).flat();
  }

  /** Compares every ranking, vote count, cart and user with a recount of the acknowledged events. */
  async compare(periods?: string[]) {
    this.trial.say('waiting for the queues to empty');
    await this.drained();
    this.trial.say('recounting');
    const events = this.load.acknowledged;
    const expected = recount(events);
    const { rankings, differences, ...units } = await this.until(() =>
      compareRankings(this.client, expected, periods),
    );
    const others = [
      ...(await this.until(() => compareVotes(this.store, events))),
      ...(await this.until(() => compareCarts(this.store, events))),
      ...(await this.until(() => comparePeople(this.client, events))),
    ];
    const wrong = [...differences, ...others.filter(({ expected, found }) => expected !== found)];
    const tally = { events: events.length, compared: rankings + others.length, differing: wrong.length };
    Object.assign(this.trial.tally, tally, units);
    return wrong.map((difference) => JSON.stringify(difference).slice(0, 400));
  }

  /** The bar for every scenario: equal to the recount, no failed job, and no process gone. */
  async verify(expectedFailures = 0) {
    const { trial, crew } = this;
    try {
      trial.problems.push(...(await this.compare()));
    } finally {
      trial.problems.push(...crew.unexpectedExits());
    }
    const reasons = (await this.failedJobs()).map(({ failedReason }) => failedReason);
    const summary = `${reasons.length} jobs failed: ${[...new Set(reasons)].slice(0, 5).join('; ')}`;
    trial.require(reasons.length === expectedFailures, summary);
  }
}
