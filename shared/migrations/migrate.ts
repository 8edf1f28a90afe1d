/** Takes a store of format 1 to format 2. Jobs need nothing, as events have only gained optional fields. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../runtime/process/context.js';
import { checkLayout, FORMAT_VERSION, formatKey, formatOf, needsMigration } from '../runtime/redis/format.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { Lease } from '../runtime/scheduler/lease.js';

const swap = script<null>(import.meta.url, 'swap');

const PAUSE_MS = 250;
const LEASE_MS = 5000;
/** A process that runs writes a new heartbeat every second. */
const SILENCE_MS = 10_000;

const OLD_FLEET_KEYS = [
  'capabilities',
  'sellers:followed',
  'sweep',
  'backfill',
  'unmatched',
  'processes:started',
];
const OLD_MARKET_KEYS = ['marked', 'asked:operator', 'asked:strangers', 'answers', 'state'];

/**
 * Gives a function that names the workers that still run, which are of format 1, as those of this release are not listed
 * until the data is migrated. Their heartbeats are dated by their own clocks, so only a change shows that one is alive.
 */
function watchWorkers({ redis, keyspace }: Store): () => Promise<string[]> {
  const key = keyspace.internal('processes');
  const firstSeen = new Map<string, number>();
  return async () => {
    const running: string[] = [];
    for (const [field, text] of Object.entries(await redis.hgetall(key))) {
      const { name, host, pid } = JSON.parse(text);
      if (name === 'web') continue;
      if (!firstSeen.has(text)) firstSeen.set(text, performance.now());
      if (performance.now() - (firstSeen.get(text) as number) > SILENCE_MS) await redis.hdel(key, field);
      else running.push(`${name} (pid ${pid} on ${host})`);
    }
    return running.sort();
  };
}

async function migrateData(context: Context): Promise<void> {
  const { redis, keyspace } = context.store;
  // These are loaded late, as most processes never need them.
  const [{ migrateSellers }, { migrateArticles }] = await Promise.all([
    import('./sellers.js'),
    import('./articles.js'),
  ]);
  await migrateSellers(context);
  await migrateArticles(context);
  const unused = [
    ...OLD_FLEET_KEYS.map((name) => keyspace.internal(name)),
    ...OLD_MARKET_KEYS.map((name) => `${keyspace.group('market')}ordertally:market:${name}`),
  ];
  await Promise.all(unused.map((key) => redis.unlink(key)));
}

/** Resolves once the store needs no migration. One process does the work, and another goes on with it if that one dies. */
export async function migrate(context: Context): Promise<void> {
  const { store, outage, log } = context;
  const lease = new Lease(store, 'migrator', LEASE_MS);
  const migrating = `${formatOf(store)} migrating`;
  const oldWorkers = watchWorkers(store);
  let said = '';
  function say(message: string): false {
    if (message !== said) log.warn(message);
    said = message;
    return false;
  }

  async function turn(): Promise<boolean> {
    const stored = await checkLayout(store);
    if (!needsMigration(store, stored)) return true;
    if (!(await lease.hold())) return say('waiting for another process to migrate the data');
    // From here on, programs of format 1 refuse the store, and those that are running exit.
    await swap(store, [formatKey(store)], [stored as string, migrating]);
    const running = await oldWorkers();
    if (running.length > 0)
      return say(`waiting for the workers of the previous release to exit: ${running.join(', ')}`);

    say(`migrating the data to format ${FORMAT_VERSION}`);
    const renewal = setInterval(() => lease.hold().catch(() => {}), LEASE_MS / 5);
    await store.write(() => migrateData(context)).finally(() => clearInterval(renewal));
    await swap(store, [formatKey(store)], [migrating, formatOf(store)]);
    await lease.release();
    log.info('migrated');
    return false;
  }

  while (!(await outage.outlast(() => store.use(turn)))) await sleep(PAUSE_MS);
}
