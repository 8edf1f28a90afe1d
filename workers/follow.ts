import { followJobs } from '../shared/people/jobs.js';
import { consume } from '../shared/runtime/jobs/runner.js';
import type { Start } from '../shared/runtime/process/process.js';

export const start: Start = (context) => consume(followJobs, context);
