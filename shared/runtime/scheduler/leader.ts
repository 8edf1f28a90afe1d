import type { PeriodicTask } from '../jobs/job.js';
import type { Context, Service } from '../process/context.js';
import { repeat } from '../process/repeat.js';
import { Lease } from './lease.js';

const ELECTION_MS = 500;

export interface SchedulerTask extends PeriodicTask {
  /** Runs in every scheduler, leading or not: for work that cannot wait for a takeover. */
  everywhere?: boolean;
}

/** Runs the tasks in one of however many processes call this with the same name of a lease. */
export function lead(tasks: SchedulerTask[], context: Context, leaseName = 'leader'): Service {
  const lease = new Lease(context.store, leaseName);
  const stopping = new AbortController();
  const loops = new Set<Promise<void>>();
  /** Set while this process leads. */
  let term: AbortController | undefined;

  /** Each task has a loop of its own, so a slow or failing one holds up no other. */
  function start(task: PeriodicTask, { signal }: AbortController): void {
    const loop = repeat(task, context, signal).finally(() => loops.delete(loop));
    loops.add(loop);
  }

  async function elect(): Promise<void> {
    if (!(await lease.hold())) return stepDown();
    if (term) return;
    term = new AbortController();
    context.log.info('took the lead');
    for (const task of tasks) if (!task.everywhere) start(task, term);
  }

  function stepDown(): void {
    if (!term) return;
    term.abort();
    term = undefined;
    context.log.warn('lost the lead');
  }

  const election = { name: 'election', everyMs: ELECTION_MS, run: elect, onFailure: stepDown };
  const elections = repeat(election, context, stopping.signal);
  for (const task of tasks) if (task.everywhere) start(task, stopping);

  return {
    async stop() {
      stopping.abort();
      await elections;
      term?.abort();
      // Tasks are safe to overlap, so the next leader need not wait for them. If Redis is away, the lease expires.
      await lease.release().catch(() => {});
      await Promise.all(loops);
    },
  };
}
