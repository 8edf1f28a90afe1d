import { setTimeout as sleep } from 'node:timers/promises';
import { IDLE, type PeriodicTask } from '../jobs/job.js';
import type { Context, Service } from '../process/context.js';
import { nextTick } from '../process/heartbeat.js';
import { throttle } from '../process/log.js';
import { isOutage } from '../redis/outage.js';
import { Lease } from './lease.js';

const ELECTION_MS = 500;
const AFTER_FAILURE_MS = 1000;

export interface SchedulerTask extends PeriodicTask {
  /** Runs in every scheduler, leading or not: for work that cannot wait for a takeover. */
  everywhere?: boolean;
}

/** Stands for election, and runs the tasks while it leads. */
class Candidate implements Service {
  readonly #lock: Lease;
  readonly #stopping = new AbortController();
  readonly #loops = new Set<Promise<void>>();
  readonly #elections: Promise<void>;
  #term: AbortController | undefined;

  constructor(
    private readonly tasks: SchedulerTask[],
    private readonly context: Context,
    lease: string,
  ) {
    this.#lock = new Lease(context.store, lease);
    const election = { name: 'election', everyMs: ELECTION_MS, run: () => this.#elect() };
    this.#elections = this.#repeat(election, this.#stopping.signal, () => this.#follow());
    for (const task of tasks) if (task.everywhere) this.#start(task, this.#stopping.signal);
  }

  async #elect(): Promise<void> {
    if (!(await this.#lock.hold())) return this.#follow();
    if (this.#term) return;
    this.#term = new AbortController();
    this.context.log.info('took the lead');
    for (const task of this.tasks) if (!task.everywhere) this.#start(task, this.#term.signal);
  }

  #start(task: PeriodicTask, signal: AbortSignal): void {
    const loop = this.#repeat(task, signal);
    this.#loops.add(loop);
    void loop.then(() => this.#loops.delete(loop));
  }

  #follow(): void {
    if (!this.#term) return;
    this.#term.abort();
    this.#term = undefined;
    this.context.log.warn('lost the lead');
  }

  /** Each task has a loop of its own, so a slow or failing one holds up no other. Never throws. */
  async #repeat(task: PeriodicTask, signal: AbortSignal, onFailure?: () => void): Promise<void> {
    const { store, outage, log } = this.context;
    const mayLog = throttle();
    while (!signal.aborted) {
      let pauseMs = task.everyMs;
      try {
        if ((await store.use(async () => task.run(await store.now(), signal))) === IDLE)
          pauseMs = task.idleMs ?? pauseMs;
      } catch (error) {
        if (isOutage(error)) outage.failed(error);
        else if (mayLog()) log.error({ task: task.name, err: error }, 'task failed');
        onFailure?.();
        pauseMs = AFTER_FAILURE_MS;
      }
      if (pauseMs >= 250 && pauseMs <= 1000) await nextTick(pauseMs, signal);
      else await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#elections;
    this.#term?.abort();
    // Released before the tasks have ended, as they bear an overlap. If Redis is away, the lock expires.
    await this.#lock.release().catch(() => {});
    await Promise.all(this.#loops);
  }
}

/** Runs the tasks in one of however many processes call this with the same name of a lease. */
export function lead(tasks: SchedulerTask[], context: Context, lease = 'leader'): Service {
  return new Candidate(tasks, context, lease);
}
