import { messageOf } from '../errors.js';
import type { BaseEvent, Received } from '../events/events.js';
import type { Context } from '../process/context.js';
import { masters } from '../redis/connection.js';
import { type Handler, type Outcome, rejected, retry } from './job.js';

/** How many events of a failed batch are tried alone before the failure is taken to be no event's fault. */
const PROBES = 16;

class Timeout extends Error {}

/** Gives up on `work` after JOB_TIMEOUT, and tells it so. */
async function inTime<T>(work: (signal: AbortSignal) => Promise<T>, { config, store }: Context): Promise<T> {
  const stop = new AbortController();
  const timer = setTimeout(
    () => stop.abort(new Timeout(`timed out after ${config.JOB_TIMEOUT} ms`)),
    config.JOB_TIMEOUT,
  );
  try {
    return await new Promise<T>((resolve, reject) => {
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
      work(stop.signal).then(resolve, reject);
    });
  } catch (error) {
    // If it is Redis that hangs, this fails as an outage, and the job is not to blame.
    if (error instanceof Timeout) await Promise.all(masters(store.redis).map((node) => node.ping()));
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function spread<T>(items: T[]): T[] {
  const count = Math.min(PROBES, items.length);
  return Array.from({ length: count }, (_, n) => items[Math.floor((n * items.length) / count)] as T);
}

/** Events as unlike as can be found, so that one seller's broken key does not pass for everybody's. */
function probesOf<Event extends BaseEvent>(events: Event[], owner = ''): Set<Event> {
  const kinds = new Map(events.map((event) => [`${event.type} ${Reflect.get(event, owner)}`, event]));
  return new Set([...spread([...kinds.values()]), ...spread(events)].slice(0, PROBES));
}

const blame = (reason: string): Outcome => (reason.includes('WRONGTYPE') ? rejected(reason) : retry(reason));

/**
 * Runs a handler on a batch and never throws. An outage is waited out here, so it uses up no attempts. After any
 * other error, some events are tried alone. If all fail as the batch did, it is retried whole. Otherwise it is
 * halved until the events at fault stand alone, and the rest are applied. `owner` is the field that says whose
 * an event is.
 */
export async function apply<Event extends BaseEvent>(
  handler: Handler<Event>,
  events: Received<Event>[],
  context: Context,
  owner?: string,
): Promise<Outcome[]> {
  const { store, outage } = context;
  const attempt = (some: Received<Event>[]): Promise<Outcome[] | Error> =>
    outage
      .outlast(() => store.write(() => inTime((signal) => handler.handle(some, Date.now(), signal), context)))
      .catch((error: unknown) => (error instanceof Timeout ? error : new Error(messageOf(error))));

  const failure = await attempt(events);
  if (Array.isArray(failure)) return failure;
  const retryAll = ({ message }: Error): Outcome[] => events.map(() => retry(message));
  if (failure instanceof Timeout) return retryAll(failure);
  if (events.length === 1) return [blame(failure.message)];

  const probed = new Map<Event, Outcome>();
  if (events.length > 2 * PROBES) {
    let alike = true;
    for (const event of probesOf(events, owner)) {
      const result = await attempt([event]);
      if (result instanceof Timeout) return retryAll(result);
      probed.set(event, Array.isArray(result) ? (result[0] as Outcome) : blame(result.message));
      alike = !Array.isArray(result) && result.message === failure.message;
      if (!alike) break;
    }
    if (alike) return retryAll(failure);
  }

  const rest = events.filter((event) => !probed.has(event));
  const half = Math.ceil(rest.length / 2);
  const first = await apply(handler, rest.slice(0, half), context, owner);
  const outcomes = first.concat(await apply(handler, rest.slice(half), context, owner));
  let next = 0;
  return events.map((event) => probed.get(event) ?? (outcomes[next++] as Outcome));
}
