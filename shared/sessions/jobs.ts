import type { Context } from '../runtime/context.js';
import type { PeriodicTask } from '../runtime/job.js';

export function sessionTasks(_context: Context): PeriodicTask[] {
  return [];
}
