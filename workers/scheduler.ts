import { rankingTasks } from '../shared/rankings/jobs.js';
import { rowTasks } from '../shared/rows/jobs.js';
import type { Start } from '../shared/runtime/process/process.js';
import { lead } from '../shared/runtime/scheduler/leader.js';
import { sessionTasks } from '../shared/sessions/jobs.js';

export const start: Start = (context) =>
  lead([...rankingTasks(context), ...sessionTasks(context), ...rowTasks(context)], context);
