import { rowJobs } from '../shared/rows/jobs.js';
import { consume } from '../shared/runtime/jobs/runner.js';
import type { Start } from '../shared/runtime/process/process.js';

export const start: Start = async (context) => consume(await rowJobs(context.config), context);
