// Records a release's fixture with its code alone: node --import tsx test/release/make-fixture.ts 71ef297
import assert from 'node:assert';
import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { spawnNode } from '../support/processes.js';
import { buildCommit } from '../support/released.js';
import { spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';
import * as fixture from './fixture.js';
import * as history from './history.js';
import { comparable, SETTINGS, surfaceOf } from './surface.js';

const { FIXTURE_PREFIX, FIXTURE_QUEUES, FIXTURE_SETTINGS, KEY_TYPES } = fixture;
const { purchase, TODAY } = history;
const DAY_MS = 86_400_000;
/** Voter records expire at a fixed time, counted from their arrival. Arriving this late, they outlive any test. */
const VOTES_ARRIVE = '2100-01-01T00:00:00Z';

const release = process.argv[2];
assert(fixture.RELEASES.includes(release), `Name one of ${fixture.RELEASES}`);
const isFirst = release === fixture.RELEASES[0];
const added = isFirst ? { oldOrders: {}, workers: [], events: [], queued: [], questions: [] } : history.ADDED;

const folder = await buildCommit(release);
const load = (path) => import(pathToFileURL(join(folder, 'dist/shared', path)).href);
const { createClient } = await load('client/index.js');
const { Store } = await load(isFirst ? 'runtime/store.js' : 'runtime/redis/store.js');
const { sweep } = await load(isFirst ? 'rankings/retention.js' : 'rankings/sellers/retention.js');
const { rescale } = await load('sessions/rescale.js');
const { leaseRows } = await load('rows/leases.js');
const { postNext } = await load('votes/post-next.js');

const realNow = Date.now;
const shiftTo = (time) => Date.parse(time) - realNow();
const todayShift = shiftTo(TODAY);
Date.now = () => realNow() + todayShift;

/** Runs workers, with their clocks at `time`, for as long as `work` takes. */
async function working(env, names, time, work) {
  const clock = `data:text/javascript,const {now}=Date;Date.now=()=>now()+${shiftTo(time)}`;
  const main = join(folder, 'dist/cli/main.js');
  const workers = names.map((name) => spawnNode(['--import', clock, main, 'work', name], env));
  await Promise.all(workers.map((worker) => worker.printed(/"msg":"started"/)));
  await work().finally(() => Promise.all(workers.map((worker) => worker.stop())));
}

async function answers(client) {
  const all = [];
  for (const question of [...history.QUESTIONS, ...added.questions])
    all.push({ ...question, answer: await fixture.ask(client, question) });
  return all;
}

async function fill(env, store, client) {
  const apply = async (events) => {
    for (const event of events) {
      const { rejected, pending } = await (await client.send(event)).wait();
      assert.deepEqual([rejected, pending], [[], []]);
    }
  };
  const purchases = store.queue('purchase');
  await client.setTimeZone(history.ODD, 'Asia/Tokyo');
  await client.setTimeZone('unopened', 'Europe/Berlin');
  for (const [time, events] of Object.entries({ ...history.OLD_ORDERS, ...added.oldOrders })) {
    await working(env, ['purchase'], time, () => apply(events));
  }
  await sweep(store, { ordersMs: 90 * DAY_MS, boardsMs: 400 * DAY_MS }, Date.now());

  await working(env, ['vote'], VOTES_ARRIVE, () => apply(history.VOTES));
  await postNext(store, { user: 'bob', title: 'Numbered', link: '/1' }, Date.parse(TODAY));
  if (!isFirst) await client.setSeller('shop', { name: 'Tea Shop', currency: 'EUR', public: true });
  await working(env, ['purchase', 'delist', 'session', 'cache-row', ...added.workers], TODAY, async () => {
    await apply([...history.ORDERS, ...history.SESSIONS, ...history.ROWS, ...added.events]);
    for (const query of history.VIEWS) await client.top('shop', query);
    await rescale(store, 20_000, Date.now(), AbortSignal.abort());
    await apply([...history.LATER_ORDERS, history.LATER_VIEW]);

    await client.send([purchase('too-late', '2024-03-01', { tea: [1, 100] }), history.ORDERS[0]]);
    await purchases.add('purchase', { sellerId: 'shop', orderId: 'no-lines' });
    await until(async () => (await purchases.getFailedCount()) === 2 && fixture.isDrained(store));
  });

  // As an outside program schedules a row, and as a worker that died left it.
  const rows = store.keyspace.group('rows');
  await store.redis.zadd(`${rows}delay:`, 3600, 'leased');
  await store.redis.zadd(`${rows}schedule:`, 0, 'leased');
  await leaseRows(store, { list: 'schedule', limit: 1, leaseMs: 5000 }, Date.now());

  await client.send([...history.QUEUED, ...added.queued]);
  const { type, occurredAt, ...undated } = purchase('undated', '2024-07-10', { lid: [1, 15] });
  await purchases.add(type, undated, { timestamp: Date.parse(occurredAt) });
  await purchases.add(type, purchase('delayed', '2024-07-10', { lid: [3, 45] }), { delay: 3_600_000 });
  await purchases.add(type, purchase('urgent', '2024-07-10', { lid: [5, 75] }), { priority: 1 });
  const chore = 'session.cleanup';
  await store.queue('session-cleanup').add(chore, { type: chore }, { deduplication: { id: chore } });
  await store.queue('cache-row').add('row.refresh', { type: 'row.refresh' });
}

async function dump(redis) {
  const keys = [];
  for (const key of (await redis.keys('*')).sort()) {
    const [type, ttlMs] = [await redis.type(key), await redis.pttl(key)];
    if (type === 'none') continue;
    keys.push({ key, type, ...(ttlMs > 0 && { ttlMs }), value: await KEY_TYPES[type].read(redis, key) });
  }
  return keys;
}

async function record(hashTags) {
  const [server, source] = [await spawnRedis(), await fixture.fixtureRowSource()];
  const options = { redisUrl: server.url, keyPrefix: FIXTURE_PREFIX, hashTags };
  const [store, client] = [new Store(options), createClient(options)];
  const env = {
    ...FIXTURE_SETTINGS,
    ORDER_RETENTION: '100y',
    BOARD_RETENTION: '100y',
    REDIS_URL: server.url,
    KEY_PREFIX: FIXTURE_PREFIX,
    HASH_TAGS: `${hashTags}`,
    ROW_SOURCE: source.url,
  };
  try {
    await fill(env, store, client);
    const [keys, stored] = [await dump(store.redis), await answers(client)];
    await working(env, FIXTURE_QUEUES, '2024-07-11T00:00:00Z', () => until(() => fixture.isDrained(store)));
    return { keys, stored, drained: await answers(client) };
  } finally {
    await client.close();
    store.close();
    source.close();
    await server.stop();
  }
}

/** Jobs name the machine that ran them, and stack traces its folders. */
const anonymous = (text) => text.replaceAll(folder, '/app').replaceAll(`"${hostname()}:`, '"host:');
const write = (name, lines) => writeFileSync(fixture.fixtureFile(release, name), `${lines.join('\n')}\n`);
const writeJson = (name, values) =>
  write(
    `${name}.ndjson`,
    values.map((value) => anonymous(JSON.stringify(value))),
  );

const [plain, tagged] = [await record(false), await record(true)];
mkdirSync(fixture.fixtureFile(release, ''), { recursive: true });
writeJson('plain', plain.keys);
writeJson('tagged', tagged.keys);
for (const when of ['stored', 'drained']) {
  for (const [at, answer] of plain[when].entries()) assert.deepEqual(tagged[when][at], answer);
  writeJson(`answers-${when}`, plain[when]);
}
if (!isFirst) {
  const server = await spawnRedis();
  write('surface.txt', await surfaceOf(folder, server.url).finally(server.stop));
  const { loadConfig } = await load('runtime/process/config.js');
  const defaults = loadConfig({ REDIS_URL: 'redis://127.0.0.1:6379' });
  writeJson('settings', [defaults, loadConfig(SETTINGS)].map(comparable));
}
