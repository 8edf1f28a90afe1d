import { z } from 'zod';
import { type BackupPart, texts } from '../runtime/backup/part.js';
import { scanKeys, scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import { keyOf, readScript } from './read.js';
import { writeScript } from './write.js';

/** Lists are flat and numbers stay text, as Redis gives them. `lua/keys.lua` says what each means. */
const entry = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('session'),
    id: z.string(),
    lastSeen: z.string(),
    user: z.string().optional(),
    namedAt: z.string().optional(),
    views: texts.optional(),
    cart: texts.optional(),
    cartTimes: texts.optional(),
  }),
  z.object({ kind: z.enum(['popular', 'logouts']), id: z.literal(''), values: texts }),
  z.object({ kind: z.literal('upkeep'), id: z.literal(''), period: z.number(), removedUpTo: z.number() }),
  z.object({
    kind: z.literal('visitors'),
    id: z.literal(''),
    day: z.iso.date(),
    expiresAt: z.number(),
    values: texts,
    /** The bytes of the day's HyperLogLog, in hexadecimal. */
    estimate: z.hex().optional(),
  }),
]);

type Entry = z.output<typeof entry>;

async function* visitorsOf(store: Store): AsyncGenerator<Entry> {
  const start = keyOf(store, 'sessions:visitors:');
  for await (const keys of scanKeys(store, start, 'set')) {
    for (const key of keys) {
      const [day, expiresAt] = [key.slice(start.length), await store.redis.pexpiretime(key)];
      const estimate = (await store.redis.getBuffer(`${key}:estimate`))?.toString('hex');
      // The set can be read whole, as it stops growing at 10,000.
      yield { kind: 'visitors', id: '', day, expiresAt, values: await store.redis.smembers(key), estimate };
    }
  }
}

export const sessionsPart: BackupPart<Entry> = {
  name: 'sessions',
  entry,
  keys: {
    exported: /^(login:|recent:|viewed:|cart:|sessions:(login-times|logouts|upkeep|cart-times:|visitors:))/,
    derived: /^sessions:halved$/,
  },
  isIn: ({ sessions }) => Boolean(sessions),
  count: (store) => store.redis.zcard(keyOf(store, 'recent:')),

  async read(store, emit) {
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'recent:'))) {
      const tokens = pairs.map(([token]) => token).filter(Boolean);
      for await (const session of readScript.export<Entry>(store, tokens)) await emit(session);
    }
    // After the sessions, so that one which ends meanwhile is not left open.
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'sessions:logouts')))
      await emit({ kind: 'logouts', id: '', values: pairs.flat() });
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'viewed:')))
      await emit({ kind: 'popular', id: '', values: pairs.flat() });
    for await (const visitors of visitorsOf(store)) await emit(visitors);

    const upkeep = await store.redis.hgetall(keyOf(store, 'sessions:upkeep'));
    // An unfinished halving starts again.
    const period = Number(upkeep.period ?? 0) - (upkeep.cursor ? 1 : 0);
    await emit({ kind: 'upkeep', id: '', period, removedUpTo: Number(upkeep.removedUpTo ?? 0) });
  },

  async write(store, entries) {
    await writeScript.each(store, 'restore', entries, 100);
  },
};
