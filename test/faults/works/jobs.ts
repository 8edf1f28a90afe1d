import { discardFailed, retryFailed } from '../../../shared/operations/failed-jobs.js';
import { followJobs } from '../../../shared/people/jobs.js';
import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { sessionJobs } from '../../../shared/sessions/jobs.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { storeFailed } from '../../operations/failures.js';
import { compareCarts, compareVotes } from '../recount-votes.js';
import { workload } from '../workload.js';
import { type Stage, times, type Work } from './stage.js';

export const sendAndApply: Work = async (stage) => {
  const events = times(3000, workload(stage.trial.random, 3, Date.now()));
  await stage.interrupted(() =>
    stage.apply(events, [purchaseJobs, delistJobs, voteJobs, followJobs, sessionJobs]),
  );
  await stage.sameRankings(events, ['all', '7d']);
  const pairs = [...(await compareVotes(stage.store, events)), ...(await compareCarts(stage.store, events))];
  for (const { key, found, expected } of pairs) stage.same(key, found, expected);
};

/** Mends 600 of 1,200 failed jobs, and gives how many jobs then wait. */
async function mendHalf(stage: Stage, mend: typeof retryFailed) {
  const jobs = times(1200, (n) => ({
    id: `j${n}`,
    reason: n % 2 ? 'odd' : 'even',
    failedAt: 1000 + (n >> 8),
  }));
  await storeFailed(stage.store, 'vote', jobs);
  stage.same(
    'mended',
    await stage.interrupted(() => mend(stage.store, { queue: 'vote', reason: 'odd' })),
    600,
  );
  const queue = stage.store.queue('vote');
  const others = jobs.filter(({ reason }) => reason === 'even').map(({ id }) => id);
  stage.same('still failed', (await queue.getRanges(['failed'], 0, -1)).sort(), others.sort());
  return queue.getWaitingCount();
}

export const retryJobs: Work = async (stage) =>
  stage.same('waiting', await mendHalf(stage, retryFailed), 600);

export const discardJobs: Work = async (stage) =>
  stage.same('waiting', await mendHalf(stage, discardFailed), 0);
