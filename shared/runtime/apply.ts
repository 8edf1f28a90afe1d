import pTimeout, { TimeoutError } from 'p-timeout';
import type { Context } from './context.js';
import { messageOf } from './errors.js';
import type { BaseEvent, Received } from './events.js';
import { type Handler, type Outcome, rejected, retry } from './job.js';
import { masters } from './redis.js';

async function inTime<T>(work: Promise<T>, { config, store }: Context): Promise<T> {
  const limit = { milliseconds: config.JOB_TIMEOUT, message: `timed out after ${config.JOB_TIMEOUT} ms` };
  try {
    return await pTimeout(work, limit);
  } catch (error) {
    // If it is Redis that hangs, this fails as an outage, and the job is not to blame.
    if (error instanceof TimeoutError) await Promise.all(masters(store.redis).map((node) => node.ping()));
    throw error;
  }
}

/**
 * Runs a handler on a batch and never throws. An outage is waited out here, so it uses up no attempts. After
 * any other error the batch is halved until the event at fault stands alone, and the rest are applied.
 */
export async function apply<Event extends BaseEvent>(
  handler: Handler<Event>,
  events: Received<Event>[],
  context: Context,
): Promise<Outcome[]> {
  const { store, outage } = context;
  try {
    return await outage.outlast(() => store.write(() => inTime(handler.handle(events, Date.now()), context)));
  } catch (error) {
    const reason = messageOf(error);
    if (error instanceof TimeoutError) return events.map(() => retry(reason));
    if (events.length === 1) return [reason.includes('WRONGTYPE') ? rejected(reason) : retry(reason)];
    const half = Math.ceil(events.length / 2);
    const first = await apply(handler, events.slice(0, half), context);
    return first.concat(await apply(handler, events.slice(half), context));
  }
}
