import { rowJobs } from '../shared/rows/jobs.js';
import type { Start } from '../shared/runtime/process.js';
import { consume } from '../shared/runtime/runner.js';

export const start: Start = (context) => consume(rowJobs, context);
