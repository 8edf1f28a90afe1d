import { z } from 'zod';
import { type BackupPart, texts } from '../runtime/backup/part.js';
import { script } from '../runtime/redis/lua.js';
import { scanPairs } from '../runtime/redis/scan.js';
import { scanKeys } from '../runtime/redis/scan-keys.js';
import type { Store } from '../runtime/redis/store.js';
import { sessionKeys } from './write-sessions.js';

const readSessions = script<[done: number, json: string]>(import.meta.url, 'export');
const restoreSessions = script<null>(import.meta.url, 'restore');

const common = { id: z.literal('') };

/** Lists are flat and numbers stay text, as Redis gives them. lua/keys.lua says what each means. */
const sessionEntry = z.discriminatedUnion('kind', [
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
  z.object({ kind: z.enum(['popular', 'logouts']), ...common, values: texts }),
  z.object({ kind: z.literal('upkeep'), ...common, period: z.number(), removedUpTo: z.number() }),
  z.object({
    kind: z.literal('visitors'),
    ...common,
    day: z.iso.date(),
    expiresAt: z.number(),
    values: texts,
    /** The bytes of the day's HyperLogLog, in hexadecimal. */
    estimate: z.hex().optional(),
  }),
]);

type SessionEntry = z.output<typeof sessionEntry>;

async function* valuesOf(store: Store, key: string): AsyncGenerator<string[]> {
  for await (const pairs of scanPairs(store, 'ZSCAN', key)) yield pairs.flat();
}

async function* sessionsOf(store: Store): AsyncGenerator<SessionEntry> {
  const { recent, base } = sessionKeys(store.keyspace);
  for await (const pairs of scanPairs(store, 'ZSCAN', recent)) {
    for (let tokens = pairs.map(([token]) => token).filter(Boolean); tokens.length > 0; ) {
      const [done, json] = await store.read(() => readSessions(store, [recent], [base, ...tokens]));
      tokens = tokens.slice(done);
      if (json) yield* JSON.parse(json);
    }
  }
}

async function* visitorsOf(store: Store): AsyncGenerator<SessionEntry> {
  const start = `${sessionKeys(store.keyspace).base}sessions:visitors:`;
  for await (const keys of scanKeys(store, start, 'set')) {
    for (const key of keys) {
      const [day, expiresAt] = [key.slice(start.length), await store.redis.pexpiretime(key)];
      const estimate = (await store.redis.getBuffer(`${key}:estimate`))?.toString('hex');
      // The set stops growing at 10,000.
      yield { kind: 'visitors', id: '', day, expiresAt, values: await store.redis.smembers(key), estimate };
    }
  }
}

export const sessionsPart: BackupPart<SessionEntry> = {
  name: 'sessions',
  entry: sessionEntry,
  keys: {
    exported: /^(login:|recent:|viewed:|cart:|sessions:(login-times|logouts|upkeep|cart-times:|visitors:))/,
    derived: /^sessions:halved$/,
  },
  isIn: ({ sessions }) => Boolean(sessions),
  count: ({ redis, keyspace }) => redis.zcard(sessionKeys(keyspace).recent),

  async read(store, emit) {
    const { base, popular, upkeep } = sessionKeys(store.keyspace);
    for await (const entry of sessionsOf(store)) await emit(entry);
    // After the sessions, so that one which ends meanwhile is not left open.
    for await (const values of valuesOf(store, `${base}sessions:logouts`))
      await emit({ kind: 'logouts', id: '', values });
    for await (const values of valuesOf(store, popular)) await emit({ kind: 'popular', id: '', values });
    for await (const entry of visitorsOf(store)) await emit(entry);
    const [period, halving, removedUpTo] = await store.redis.hmget(upkeep, 'period', 'cursor', 'removedUpTo');
    // An unfinished halving starts again.
    await emit({
      kind: 'upkeep',
      id: '',
      period: Number(period) - (halving ? 1 : 0),
      removedUpTo: Number(removedUpTo),
    });
  },

  async write(store, entries) {
    const { recent, base } = sessionKeys(store.keyspace);
    await restoreSessions(store, [recent], [base, JSON.stringify(entries)]);
  },
};
