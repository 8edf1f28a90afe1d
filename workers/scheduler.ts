import { rankingTasks } from '../shared/rankings/jobs.js';
import { rowTasks } from '../shared/rows/jobs.js';
import { lead } from '../shared/runtime/leader.js';
import type { Start } from '../shared/runtime/process.js';
import { sessionTasks } from '../shared/sessions/jobs.js';

export const start: Start = (context) =>
  lead([...rankingTasks(context), ...sessionTasks(context), ...rowTasks(context)], context);
