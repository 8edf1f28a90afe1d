import { setTimeout as sleep } from 'node:timers/promises';
import { IDLE, type PeriodicTask } from '../jobs/job.js';
import { isOutage } from '../redis/outage.js';
import { type Context, throttle } from './context.js';

const AFTER_FAILURE_MS = 1000;
/** A timer may fire this early. */
const SLACK_MS = 20;

/** Waits for this long, or until `signal` aborts. Never throws. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => {});

/** Waking a process costs more than most periodic work, so these pauses end together, on multiples of their length. */
function aligned(pauseMs: number): number {
  if (pauseMs < 250 || pauseMs > 1000) return pauseMs;
  return pauseMs - ((Date.now() + SLACK_MS) % pauseMs) + SLACK_MS;
}

/** Runs a task again and again until `signal` aborts. It logs failures, waits out outages, and never throws. */
export async function repeat(task: PeriodicTask, context: Context, signal: AbortSignal): Promise<void> {
  const { store, outage, log } = context;
  const mayLog = throttle();
  while (!signal.aborted) {
    let pauseMs = task.everyMs;
    try {
      const result = await store.use(async () => task.run(await store.now(), signal));
      if (result === IDLE) pauseMs = task.idleMs ?? pauseMs;
      outage.succeeded();
    } catch (error) {
      if (isOutage(error)) outage.failed(error);
      else if (mayLog()) log.error({ task: task.name, err: error }, 'task failed');
      task.onFailure?.();
      pauseMs = AFTER_FAILURE_MS;
    }
    await pause(aligned(pauseMs), signal);
  }
}
