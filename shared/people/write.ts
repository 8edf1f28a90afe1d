import { folded } from '../runtime/events/fields.js';
import { DomainScript } from '../runtime/redis/domain.js';
import type { Store } from '../runtime/redis/store.js';
import { MAX_FOLLOWS, type PeopleEvent } from './events.js';

const writeScript = new DomainScript(import.meta.url, 'people', 'write');

/** `full`: the user follows as many people as one may. */
export type Status = 'applied' | 'repeat' | 'full' | `WRONGTYPE ${string}`;

const PER_CALL = 150;

/** An event as `lua/write.lua` takes it. Numbers go as text, which Redis stores without formatting it. */
function encode(event: PeopleEvent): object {
  const { type, user, occurredAt } = event;
  switch (event.type) {
    case 'follow':
    case 'unfollow':
      return { type, user, target: event.target, stamp: `${2 * occurredAt + Number(type === 'unfollow')}` };
    case 'user.set': {
      const [name, tags] = [event.name ?? '', JSON.stringify([...new Set(event.tags)])];
      return { type, user, at: `${occurredAt}`, name, folded: folded(name), tags };
    }
  }
}

export function writePeople(
  store: Store,
  events: PeopleEvent[],
  maxFollows = MAX_FOLLOWS,
): Promise<Status[]> {
  return writeScript.each(store, 'apply', events.map(encode), PER_CALL, { maxFollows });
}
