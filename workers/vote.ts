import { consume } from '../shared/runtime/jobs/runner.js';
import type { Start } from '../shared/runtime/process/process.js';
import { voteJobs } from '../shared/votes/jobs.js';

export const start: Start = (context) => consume(voteJobs, context);
