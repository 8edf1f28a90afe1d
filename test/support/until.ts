import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for a state: gives the first truthy result of `check`, or throws when the time is up. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Not true after ${timeoutMs} ms: ${check}`);
    await sleep(20);
  }
}
