import pTimeout, { TimeoutError } from 'p-timeout';
import type { Context } from './context.js';
import { messageOf } from './errors.js';
import type { BaseEvent, Received } from './events.js';
import { type Handler, type Outcome, rejected, retry } from './job.js';

/**
 * Runs a handler on a batch and never throws. An outage is waited out here, so it uses up no attempts. After
 * any other error the batch is halved until the event at fault stands alone, and the rest are applied.
 */
export async function apply<Event extends BaseEvent>(
  handler: Handler<Event>,
  events: Received<Event>[],
  context: Context,
): Promise<Outcome[]> {
  const { config, store, outage } = context;
  const limit = { milliseconds: config.JOB_TIMEOUT, message: `timed out after ${config.JOB_TIMEOUT} ms` };
  try {
    return await outage.outlast(() => store.write(() => pTimeout(handler.handle(events, Date.now()), limit)));
  } catch (error) {
    const reason = messageOf(error);
    if (error instanceof TimeoutError) return events.map(() => retry(reason));
    if (events.length === 1) return [reason.includes('WRONGTYPE') ? rejected(reason) : retry(reason)];
    const half = Math.ceil(events.length / 2);
    const first = await apply(handler, events.slice(0, half), context);
    return first.concat(await apply(handler, events.slice(half), context));
  }
}
