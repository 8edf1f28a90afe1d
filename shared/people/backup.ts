import { z } from 'zod';
import type { BackupPart } from '../runtime/backup/part.js';
import { OrdertallyError } from '../runtime/errors.js';
import { scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import type { PeopleEvent } from './events.js';
import { keyOf } from './read.js';
import { writePeople } from './write.js';

const USERS_PER_STEP = 50;

/** A user's profile, or some of their latest follows and unfollows. Times are in milliseconds. */
const entry = z.object({
  id: z.string(),
  profile: z.object({ at: z.int(), name: z.string(), tags: z.array(z.string()) }).optional(),
  follows: z.array(z.object({ target: z.string(), at: z.int(), active: z.boolean() })).optional(),
});
type Entry = z.output<typeof entry>;

async function entriesOf(store: Store, id: string): Promise<Entry[]> {
  const {
    at,
    name = '',
    tags,
  } = await store.read(() => store.redis.hgetall(keyOf(store, 'people:profile', id)));
  const entries: Entry[] = [];
  if (at && tags) entries.push({ id, profile: { at: Number(at), name, tags: JSON.parse(tags) } });
  for await (const pairs of scanPairs(store, 'HSCAN', keyOf(store, 'people:follows', id))) {
    const follows = pairs.map(([target, stamp]) => ({
      target,
      at: Math.floor(Number(stamp) / 2),
      active: Number(stamp) % 2 === 0,
    }));
    entries.push({ id, follows });
  }
  return entries;
}

function eventsOf({ id: user, profile, follows = [] }: Entry): PeopleEvent[] {
  const events: PeopleEvent[] = [];
  for (const { target, at, active } of follows)
    events.push({ type: active ? 'follow' : 'unfollow', user, target, occurredAt: at });
  if (profile) events.push({ type: 'user.set', user, ...profile, occurredAt: profile.at });
  return events;
}

/** The export holds the latest events. Restoring applies them, which makes every list anew and undoes no later event. */
export const peoplePart: BackupPart<Entry> = {
  name: 'people',
  entry,
  keys: {
    exported: /^people:(profile|follows):/,
    derived: /^(user|following|followers):|^people:(all$|restored$|(friends|named|tagged):)/,
  },
  isIn: ({ sellerId }) => sellerId === undefined,
  count: (store) => store.redis.zcard(keyOf(store, 'people', 'all')),

  async read(store, emit) {
    const everyone = keyOf(store, 'people', 'all');
    const usersFrom = (from: string): Promise<string[]> =>
      store.read(() => store.redis.zrangebylex(everyone, from, '+', 'LIMIT', 0, USERS_PER_STEP));
    for (let users = await usersFrom('-'); users.length > 0; users = await usersFrom(`(${users.at(-1)}`)) {
      const entries = await Promise.all(users.map((user) => entriesOf(store, user)));
      for (const one of entries.flat()) await emit(one);
    }
  },

  async clashes(store, ids, { exportId }) {
    const [known, origins] = await Promise.all([
      store.redis.zmscore(keyOf(store, 'people', 'all'), ...ids),
      store.redis.hmget(keyOf(store, 'people', 'restored'), ...ids),
    ]);
    return ids.filter((_, n) => known[n] !== null && origins[n] !== exportId);
  },

  async reserve(store, ids, { exportId }) {
    await store.redis.hset(keyOf(store, 'people', 'restored'), new Map(ids.map((id) => [id, exportId])));
  },

  async write(store, entries) {
    // An export that ran beside writes may have caught a user a little over the limit on follows.
    const statuses = await writePeople(store, entries.flatMap(eventsOf), Number.MAX_SAFE_INTEGER);
    const fault = statuses.find((status) => status !== 'applied' && status !== 'repeat');
    if (fault) throw new OrdertallyError(fault);
  },
};
