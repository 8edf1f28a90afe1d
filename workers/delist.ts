import { delistJobs } from '../shared/rankings/jobs.js';
import { consume } from '../shared/runtime/jobs/runner.js';
import type { Start } from '../shared/runtime/process/process.js';

export const start: Start = (context) => consume(delistJobs, context);
