import { consume } from '../shared/runtime/jobs/runner.js';
import type { Start } from '../shared/runtime/process/process.js';
import { cleanupJobs } from '../shared/sessions/jobs.js';

export const start: Start = (context) => consume(cleanupJobs, context);
