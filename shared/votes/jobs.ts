import { defineJobs } from '../runtime/job.js';
import { applyBatch } from './batch.js';
import { voteQueue } from './events.js';

export const voteJobs = defineJobs({
  queue: voteQueue,
  batchSize: 4000,
  open: (context) => ({ handle: (events, now) => applyBatch(context, events, now) }),
});
