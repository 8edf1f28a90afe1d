import { folded } from '../runtime/events/fields.js';
import { inSteps, script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { MAX_FOLLOWS, type PeopleEvent } from './events.js';
import { everyoneKey } from './keys.js';

export type Status = 'applied' | 'repeat' | 'full' | `WRONGTYPE ${string}`;

const write = script<Status[]>(import.meta.url, 'write');
const PER_CALL = 150;

/** Numbers go as text, which Redis stores without formatting it. */
function encode(event: PeopleEvent): object {
  const { user, occurredAt } = event;
  if (event.type !== 'user.set') {
    return { user, target: event.target, stamp: `${2 * occurredAt + Number(event.type === 'unfollow')}` };
  }
  const name = event.name ?? '';
  const tags = JSON.stringify([...new Set(event.tags)]);
  return { user, at: `${occurredAt}`, name, folded: folded(name), tags };
}

export function writePeople(
  store: Store,
  events: PeopleEvent[],
  mostFollowed = MAX_FOLLOWS,
): Promise<Status[]> {
  return inSteps(events, PER_CALL, (some) =>
    write(store, [everyoneKey(store.keyspace)], [mostFollowed, JSON.stringify(some.map(encode))]),
  );
}
