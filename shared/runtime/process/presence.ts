import type { Store } from '../redis/store.js';

/** What a process says of itself on each heartbeat. */
export interface Presence {
  name: string;
  host: string;
  pid: number;
  startedAt: number;
  seenAt: number;
  memoryBytes: number;
  eventsPerSecond: number;
  /** Set by a process that is about to exit to be restarted. */
  trouble?: string | undefined;
}

export const HEARTBEAT_MS = 1000;
const GONE_AFTER_MS = 10_000;

/** A fleet may do without these, and misses one only once it has run. */
const OPTIONAL = ['rollup', 'shop', 'follow'];

const startedKey = (store: Store): string => store.keyspace.internal('processes:started');
const key = (store: Store): string => store.keyspace.internal('processes');
const field = ({ name, host, pid }: Presence): string => `${name} ${host} ${pid}`;

export async function writePresence(store: Store, presence: Presence): Promise<void> {
  await store.redis.hset(key(store), field(presence), JSON.stringify(presence));
  if (OPTIONAL.includes(presence.name)) await store.redis.sadd(startedKey(store), presence.name);
}

/** The optional processes that this fleet has never run. */
export async function unusedProcesses(store: Store): Promise<string[]> {
  const started = await store.redis.smembers(startedKey(store));
  return OPTIONAL.filter((name) => !started.includes(name));
}

export async function removePresence(store: Store, presence: Presence): Promise<void> {
  await store.redis.hdel(key(store), field(presence));
}

/** The processes heard from lately. Forgets the others. */
export async function liveProcesses(store: Store, now: number): Promise<Presence[]> {
  const all = (await store.redis.hvals(key(store))).map((text): Presence => JSON.parse(text));
  const gone = all.filter(({ seenAt }) => now - seenAt > GONE_AFTER_MS);
  if (gone.length > 0) await store.redis.hdel(key(store), ...gone.map(field));
  return all.filter((presence) => !gone.includes(presence));
}

// To be deleted once nothing asks.
export const olderWorkers = async (_store: Store, _now: number): Promise<string[]> => [];
