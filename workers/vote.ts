import type { Start } from '../shared/runtime/process.js';
import { consume } from '../shared/runtime/runner.js';
import { voteJobs } from '../shared/votes/jobs.js';

export const start: Start = (context) => consume(voteJobs, context);
