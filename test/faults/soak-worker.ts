// The real runner, handlers and retention in one process, on a clock that its parent sets.
// Each message is the time; the answer, once retention has run, is the size of the heap.

import { Registry } from 'prom-client';
import { delistJobs, purchaseJobs, rankingTasks } from '../../shared/rankings/jobs.js';
import { consume } from '../../shared/runtime/jobs/runner.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { createContext, createLogger } from '../../shared/runtime/process/context.js';
import { cleanupJobs, sessionJobs } from '../../shared/sessions/jobs.js';

const config = loadConfig(process.env);
const context = createContext(config, await createLogger('soak', config));
let clock = 0;

context.store.now = async () => clock;

for (const jobs of [purchaseJobs, delistJobs, sessionJobs, cleanupJobs])
  consume(jobs, { ...context, metrics: new Registry() });

process.on('message', async (now: number) => {
  clock = now;
  for (const task of rankingTasks(context)) {
    await context.store.use(() => task.run(now, new AbortController().signal));
  }
  globalThis.gc();
  process.send(process.memoryUsage().heapUsed);
});
console.log('started');
