import type { Store } from '../redis/store.js';

/** What a process says of itself on each heartbeat. Times are by Redis's clock. */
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

const GONE_AFTER_MS = 10_000;

/** A fleet may do without these, so one counts as missing only once it has run. */
const OPTIONAL = ['rollup', 'shop', 'follow'];

/** A hash of process names: 1 once one has run, 0 once `up` has left it out. */
const expectedKey = (store: Store): string => store.keyspace.internal('processes:expected');
const key = (store: Store): string => store.keyspace.internal('processes');
const field = ({ name, host, pid }: Presence): string => `${name} ${host} ${pid}`;

export async function writePresence(store: Store, presence: Presence): Promise<void> {
  await store.redis.hset(key(store), field(presence), JSON.stringify(presence));
}

/** Says whether these processes count as missing while they are not running. */
export async function expectProcesses(store: Store, names: string[], expected: boolean): Promise<void> {
  if (names.length > 0)
    await store.forceWrite('HSET', expectedKey(store), ...names.flatMap((name) => [name, Number(expected)]));
}

/** The processes that do not count as missing. */
export async function unusedProcesses(store: Store): Promise<string[]> {
  const never = Object.fromEntries(OPTIONAL.map((name) => [name, '0']));
  const expected = { ...never, ...(await store.redis.hgetall(expectedKey(store))) };
  return Object.keys(expected).filter((name) => expected[name] === '0');
}

export async function removePresence(store: Store, presence: Presence): Promise<void> {
  await store.redis.hdel(key(store), field(presence));
}

/** The processes heard from lately. Forgets the others. */
export async function liveProcesses(store: Store): Promise<Presence[]> {
  const now = await store.now();
  const all = (await store.redis.hvals(key(store))).map((text): Presence => JSON.parse(text));
  const gone = all.filter(({ seenAt }) => now - seenAt > GONE_AFTER_MS);
  if (gone.length > 0) await store.redis.hdel(key(store), ...gone.map(field));
  return all.filter((presence) => !gone.includes(presence));
}
