import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../runtime/errors.js';
import { readLoss } from '../../runtime/redis/loss.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { count, set, setError } from '../connection.js';
import { ShopError } from '../http.js';
import { Changes } from './changes.js';
import { dueTimes, NEVER, readLatest, restartReread, step } from './poll-and-reread.js';
import { type Turn, TurnOver } from './turn.js';

/** How often a process looks for shops that are due. A turn waits for a step that is due sooner. */
export const LOOK_MS = 250;
/** A turn takes no new step after this, so that all shops get theirs. */
const TURN_MS = 30_000;
/** How often a long turn shows that it is at work, so as not to be called stale. */
const ALIVE_MS = 10_000;
const WANTED_PER_ROUND = 20;
const RETRY_WANTED_MS = 5000;
const MAX_BACKOFF_MS = 60_000;

export async function nextWanted(turn: Turn): Promise<{ name: string; dueAt: number }> {
  const [name = '', dueAt] = (await turn.change([['ZRANGE', 'shop:wanted', 0, 0, 'WITHSCORES']])) as string[];
  return { name, dueAt: name ? Number(dueAt) : NEVER };
}

/** Reads some of the orders and products that deliveries have named. */
async function readWanted(turn: Turn): Promise<void> {
  for (let done = 0; done < WANTED_PER_ROUND; done++) {
    const { name, dueAt } = await nextWanted(turn);
    if (dueAt > Date.now()) return;
    // If the read fails, it is tried again after the others. Deliveries write whole-number scores, so with the 0.5 the
    // removal below misses an entry that a delivery renewed during the read.
    const retryAt = Date.now() + RETRY_WANTED_MS + 0.5;
    await turn.change([['ZADD', 'shop:wanted', retryAt, name]]);
    const [kind, id = ''] = name.split(' ');
    if (kind === 'reread') await restartReread(turn);
    else {
      const at = turn.tick();
      const found = await turn.adapter.read?.(kind === 'order' ? 'orders' : 'products', id, at);
      if (found) await new Changes(turn, found, at, 'wanted').queue();
    }
    await turn.change([['ZREMRANGEBYSCORE', 'shop:wanted', retryAt, retryAt]]);
  }
}

/** On a Cluster, the progress can outlive the orders that it stands for. */
async function rereadAfterLoss(turn: Turn): Promise<void> {
  const lossAt = await readLoss(turn.context.store);
  if (!lossAt || lossAt === turn.progress.lossAt) return;
  Object.assign(turn.progress, { lossAt, rereadAt: undefined });
  await restartReread(turn);
}

/** Takes a step of each task in turn until none is due, and gives the time of the next step. */
async function work(turn: Turn): Promise<number> {
  const endAt = Date.now() + TURN_MS;
  const tasks = new Map([
    ['wanted', () => readWanted(turn)],
    ['latest', () => readLatest(turn)],
    ['poll', () => step(turn, 'poll')],
    ['reread', () => step(turn, 'reread')],
  ] as const);
  let fault: ShopError | undefined;
  await rereadAfterLoss(turn);
  for (;;) {
    let isBusy = false;
    for (const [task, run] of tasks) {
      const dueAt = task === 'wanted' ? (await nextWanted(turn)).dueAt : dueTimes(turn)[task];
      if (dueAt > Date.now()) continue;
      isBusy = true;
      await run().catch((error: unknown) => {
        if (!(error instanceof ShopError) || error.status === 429 || error.retryAfterMs) throw error;
        // The error may concern one order or page alone, so the other tasks go on.
        fault = error;
        tasks.delete(task);
      });
    }
    if (isBusy && !fault) await turn.change([set({ failures: 0 })]);
    const nextAt = Math.min(...Object.values(dueTimes(turn)));
    const waitMs = nextAt - Date.now();
    // The database's history is one turn, since only the turn remembers which sellers had no orders before it.
    const isLate = Date.now() > endAt && (!turn.isDatabase || turn.progress.cursors || fault);
    if (isLate || (!isBusy && (fault || waitMs > LOOK_MS))) {
      if (fault) throw fault;
      return nextAt;
    }
    if (!isBusy) await sleep(Math.max(waitMs, 0), undefined, { signal: turn.signal });
  }
}

/** Notes a failure, and gives the time until which the shop is left alone. */
async function backOff(turn: Turn, error: unknown): Promise<number> {
  const [{ context, sellerId }, reason] = [turn, messageOf(error)];
  if (turn.isDatabase) context.log.warn({ reason }, 'could not read ORDER_SOURCE');
  else context.log.warn({ sellerId, reason }, 'could not read a shop');
  const failures = Number(await turn.change([setError(reason), count('failures')]));
  const backoffMs = Math.min(500 * 2 ** failures, MAX_BACKOFF_MS, turn.pollMs);
  const notBefore = Date.now() + Math.max(backoffMs, (error as ShopError).retryAfterMs ?? 0);
  await turn.change([set({ notBefore })]);
  return notBefore;
}

/** Does what is due, and gives the time of the next turn. */
export async function runTurn(turn: Turn): Promise<number> {
  const showAlive = (): Promise<unknown> => turn.change([set({ dueAt: Date.now() })]);
  const timer = setInterval(() => showAlive().catch(() => {}), ALIVE_MS);
  let dueAt = Number(turn.fields.notBefore ?? 0);
  try {
    await showAlive();
    if (dueAt <= Date.now()) dueAt = await work(turn);
  } catch (error) {
    // A full Redis takes no orders but does take the state, which must not stay `ok`.
    const isAway = isOutage(error) && !/\bOOM\b/.test(messageOf(error));
    if (error instanceof TurnOver || isAway || turn.signal.aborted) throw error;
    dueAt = await backOff(turn, error);
  } finally {
    clearInterval(timer);
  }
  await turn.change([set({ dueAt: Math.max(dueAt, Date.now()) })]);
  return dueAt;
}
