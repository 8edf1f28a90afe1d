import type { Context } from '../process/context.js';
import { APPLIED, isDone, later, type Outcome, type Report, type StoredJob } from './job.js';
import { type Finished, fileReports, reportOn, SENT } from './reports.js';
import { isSplit, splitOff } from './splits.js';

/** A job, and what became of the events that this visit took up. */
export interface Visit {
  job: StoredJob;
  isArray: boolean;
  outcomes: Outcome[];
}

/** A held job looks in less often as it ages, so that a long hold leaves the workers to everyone else. */
const MAX_STRETCH = 10;
const MAX_STRETCHED_MS = 5000;

/** What becomes of the job itself. The events of an array that fail go on alone, unless all are to be retried. */
function verdictOn({ job, isArray, outcomes }: Visit): Outcome {
  if (outcomes.every(isDone)) return APPLIED;
  const delays = outcomes.flatMap((outcome) => (outcome.kind === 'later' ? [outcome.delayMs] : []));
  if (delays.length > 0) {
    const asked = Math.min(...delays);
    const patience = Math.min(
      Math.floor((Date.now() - job.dueAt) / 4),
      MAX_STRETCH * asked,
      MAX_STRETCHED_MS,
    );
    return later(Math.max(asked, patience));
  }
  const asOne = !isArray || (!job.report && outcomes.every(({ kind }) => kind === 'retry'));
  return asOne ? (outcomes[0] as Outcome) : APPLIED;
}

/** Stores what the next visit, if any, must not do again. Held events stay in their job, at their positions. */
async function carryOver(queue: string, job: StoredJob, report: Report, { store }: Context): Promise<void> {
  if (report.split.length > 0) await splitOff(store, queue, job, report.split);
  if (report.held.length > 0) await store.queue(queue).updateJobProgress(job.id, report);
}

/** Stores all that must outlive these visits, and gives each job's verdict. It is harmless to repeat. */
export async function settle(queue: string, visits: Visit[], context: Context): Promise<Outcome[]> {
  const { store, outage } = context;
  const finished: Finished[] = [];
  const writes: Promise<void>[] = [];
  const verdicts = visits.map((visit) => {
    const { job, outcomes } = visit;
    const verdict = verdictOn(visit);
    if (verdict.kind === 'retry' || verdict.kind === 'rejected') return verdict;
    const hasReceipt = job.id.startsWith(SENT) || isSplit(job.id);
    if (!hasReceipt && !job.report && outcomes.every(isDone)) return verdict;

    const report = reportOn(outcomes, job.report);
    if (report.split.length > 0 || (report.held.length > 0 && report.held.length < outcomes.length)) {
      writes.push(outage.outlast(() => store.write(() => carryOver(queue, job, report, context))));
    }
    if (hasReceipt && isDone(verdict)) finished.push({ jobId: job.id, report });
    return verdict;
  });
  await Promise.all(writes);
  // The ledgers are in the queue's slot, so a replica that has a job's completion has its report.
  if (finished.length > 0) await outage.outlast(() => store.use(() => fileReports(store, queue, finished)));
  return verdicts;
}
