import type { Start } from '../shared/runtime/process.js';
import { consume } from '../shared/runtime/runner.js';
import { cleanupJobs } from '../shared/sessions/jobs.js';

export const start: Start = (context) => consume(cleanupJobs, context);
