import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { migrate } from '../../shared/migrations/migrate.js';
import { migrateSellers } from '../../shared/migrations/sellers.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { fleetKeys, sellerKeys } from '../../shared/rankings/keys.js';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { upgradeRecord } from '../../shared/rankings/orders/record.js';
import { formatKey } from '../../shared/runtime/redis/format.js';
import { startInProcess } from '../operations/backup/site.js';
import { purchase, refund } from '../rankings/events.js';
import {
  ask,
  FIXTURE_QUEUES,
  FIXTURE_SETTINGS,
  fixtureAnswers,
  fixtureRowSource,
  isDrained,
  loadFixture,
  RELEASES,
} from '../release/fixture.js';
import { testFleet } from '../support/fleet.js';
import { runCli, spawnWorker } from '../support/processes.js';
import { until } from '../support/until.js';

/** An answer may have gained fields, at any depth, but no item. One that comes from `rollup` may lag. */
async function expectAnswers(client, answers) {
  for (const recorded of answers)
    await expect
      .poll(async () => ({ ...recorded, answer: await ask(client, recorded) }))
      .toMatchObject(recorded);
}

async function open(release, target = 'standalone', settings = {}) {
  const source = await fixtureRowSource();
  onTestFinished(() => void source.close());
  const fleet = await testFleet(target, { ...FIXTURE_SETTINGS, ROW_SOURCE: source.url, ...settings });
  await loadFixture(fleet, release);
  return { ...fleet, ...sellerKeys(fleet.store.keyspace, 'shop') };
}

describe.each(RELEASES)('a store of %s', (release) => {
  test.each([
    ['standalone', false],
    ['cluster', true],
  ])(
    'gives its answers once migrated, and its jobs have the same effect, on %s',
    async (target, hashTags) => {
      const { env, store, client, context, rollup } = await open(release, target, {
        HASH_TAGS: `${hashTags}`,
      });
      const start = (name) => startInProcess(name, context);
      await migrate(context);
      await rollup();
      await expectAnswers(client, fixtureAnswers('stored', release));

      const answers = fixtureAnswers('drained', release);
      const rows = answers.filter(({ call }) => call === 'rows.json');
      await Promise.all(FIXTURE_QUEUES.map(start));
      await until(() => isDrained(store));
      await expectAnswers(
        client,
        answers.filter((answer) => !rows.includes(answer)),
      );
      // A row's load may be left to the scheduler, which comes last because it also halves the views of items.
      await start('scheduler');
      await expectAnswers(client, rows);

      const failed = JSON.parse((await runCli(['dead', 'list', '--jobs', '--json'], env)).stdout);
      expect(failed.map(({ queue, reason }) => `${queue}: ${reason}`).sort()).toEqual([
        expect.stringMatching(/^purchase: day is sealed: orders of 2024-03-01/),
        'purchase: invalid event: lines: is required',
      ]);
      expect(await client.verify('shop')).toMatchObject({ differences: [] });
    },
  );

  test('keeps what it forgot as figures, and loses the keys that only it needed', async () => {
    const { context, redis, base, meta, keys, store } = await open(release, 'standalone', {
      HASH_TAGS: 'true',
      CURRENCY: 'GBP',
    });
    await Promise.all([migrate(context), migrate(context)]);
    const counted = release === '71ef297';
    expect(await redis.hgetall(`${base}:rest`)).toEqual({
      'closed:units:tea': '7',
      'closed:revenue:tea': '700',
      'closed:units:mug': '1',
      'closed:revenue:mug': '900',
      '20240301:units:tea': '2',
      '20240301:revenue:tea': '200',
      '20240301:units:pot': '4',
      '20240301:revenue:pot': '8000',
      ...(counted && { 'closed:orders:': '1', '20240301:orders:': '1' }),
    });
    const [gaps, currency] = await redis.hmget(meta, 'gaps', 'currency');
    expect(JSON.parse(gaps)).toEqual({
      closed: [19362],
      sealed: [19783],
      ...(!counted && { uncounted: [19362, 19783] }),
    });
    // Without it, a connected client of the release would wipe the seller at its next `setSeller`.
    expect(await redis.hexists(meta, 'epoch')).toBe(1);
    expect(currency).toBe(counted ? 'EUR' : 'GBP');
    expect(
      (await keys()).filter((key) =>
        /:(view|derived|log|sealed|dropped|sweep|sellers:followed)(:|$)/.test(key),
      ),
    ).toEqual([]);
    expect((await readUnmatched(store, Date.now())).count).toBe(2);
  });
});

test('the first worker to start migrates the store', async () => {
  const { env, redis, store } = await open('71ef297');
  const worker = await spawnWorker('delist', env);
  onTestFinished(() => worker.stop('SIGKILL'));
  expect(await redis.get(formatKey(store))).toBe('2 plain');
});

test('until it is migrated a store takes events and answers nothing; then a sealed day refuses only unknown orders', async () => {
  const { client, context, work, apply, store } = await open('71ef297');
  await store.queue('purchase').obliterate({ force: true });
  const march = { sellerId: 'shop', occurredAt: '2024-03-01T12:00:00Z' };
  const receipt = await client.send(refund('kept', 'r', { tea: 3 }, march));
  await expect(client.top('shop')).rejects.toMatchObject({
    name: 'UnavailableError',
    message: expect.stringContaining('is being upgraded'),
  });

  await migrate(context);
  work(purchaseJobs);
  expect(await receipt.wait()).toMatchObject({ rejected: [], pending: [] });
  const rejected = await apply([
    purchase('sealed', { tea: 2 }, march),
    purchase('kept', { tea: 3, lid: 5 }, { ...march, revision: 1 }),
    purchase('dropped', { tea: 7 }, { ...march, occurredAt: '2023-01-05T12:00:00Z' }),
  ]);
  expect(rejected).toEqual([
    { index: 0, reason: expect.stringMatching(/^day is sealed: orders of 2024-03-01/) },
    { index: 2, reason: expect.stringMatching(/^day is closed: orders of 2023-01-05/) },
  ]);
  expect(await client.summary('shop', { period: '2024-03-01' })).toMatchObject({
    orders: 2,
    units: 11,
    complete: true,
  });
});

test('a migration that dies after one step, then after two, and so on, ends as one that did not', async () => {
  const stored = async ({ redis, base, meta }) =>
    Promise.all([meta, `${base}:rest`, `${base}:totals`].map((key) => redis.hgetall(key)));
  const [whole, cut] = [await open('71ef297'), await open('71ef297')];
  await migrateSellers(whole.context);

  const call = cut.redis.call.bind(cut.redis);
  let [deaths, left] = [0, 1];
  vi.spyOn(cut.redis, 'call').mockImplementation((command, args) =>
    args[2] === cut.meta && args.at(-1).startsWith?.('[') && left-- <= 0
      ? Promise.reject(new Error('killed'))
      : call(command, args),
  );
  while (await migrateSellers(cut.context).catch(({ message }) => message === 'killed')) left = ++deaths + 1;
  expect(deaths).toBeGreaterThan(3);
  expect(await stored(cut)).toEqual(await stored(whole));
});

test('nothing is migrated while a worker of the release beats, whatever its clock says', async () => {
  const { context, redis, store, base, logs } = await open('71ef297');
  const processes = store.keyspace.internal('processes');
  const beat = (name, seenAt) =>
    redis.hset(processes, name, JSON.stringify({ name, host: 'old', pid: 7, seenAt }));
  const waitsFor = (names) => until(() => logs.at(-1)?.msg.endsWith(`previous release to exit: ${names}`));
  await Promise.all([beat('purchase', 1), beat('scheduler', Date.now() + 6e10), beat('web', Date.now())]);
  const migrated = migrate(context);
  await waitsFor('purchase (pid 7 on old), scheduler (pid 7 on old)');

  // Ten seconds on, the slow one has beaten again, and the fast one has not.
  const now = performance.now.bind(performance);
  const beaten = beat('purchase', 2);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + 10_001);
  await beaten;
  await waitsFor('purchase (pid 7 on old)');
  const state = async () => [await redis.get(formatKey(store)), await redis.scard(`${base}:sealed`)];
  expect(await state()).toEqual(['2 plain migrating', 2]);
  await redis.hdel(processes, 'purchase');
  await migrated;
  expect(await state()).toEqual(['2 plain', 0]);
});

test('a seller whose restore was cut short keeps only its reservation and settings', async () => {
  const { context, redis, meta, keys } = await open('71ef297');
  const reservation = {
    restoredFrom: 'export',
    restored: '3',
    filling: '1',
    hold: 'export',
    holdUntil: '7000000000000000',
  };
  await redis.hset(meta, reservation);
  await migrate(context);
  expect((await keys()).filter((key) => key.startsWith('seller:rank:shop'))).toEqual([
    'seller:rank:shop:meta',
  ]);
  expect(await redis.hgetall(meta)).toMatchObject({ ...reservation, name: 'Tea Shop' });
  expect(await redis.hexists(meta, 'gaps')).toBe(0);
});

test("what the earlier release's purges left is removed, and a damaged key holds up nothing", async () => {
  const { context, redis, store, client, keys, base, meta } = await open('71ef297');
  const gone = sellerKeys(store.keyspace, 'gone');
  await redis.hset(`${gone.base}:catalogue`, 'tea', '1 {}');
  await redis.zadd(store.keyspace.internal('sellers:followed'), 0, 'gone');
  await redis.hdel(meta, 'epoch', 'counted');
  await redis.set(`${base}:orders:0`, 'text');
  await redis.hset(`${base}:orders:1`, 'damaged', 'x %;%');
  await migrate(context);
  expect((await keys()).filter((key) => /gone|catalogue|categories/.test(key))).toEqual([]);
  expect(await redis.zscore(fleetKeys(store.keyspace).sellers, 'gone')).toBeNull();
  expect((await client.summary('shop', { period: '2024-07-08' })).orders).toBe(2);
});

test.each([
  ['sgq0a1 fcx,ppxc0;a b,1,', 'fcx,ppxc0;a b,1,'],
  ['sgq0a1 fcx,,,fcv,fcw;A,1,|!', 'fcx,;A,1,|!'],
  ['sgq0a1 -5,1,-2,fcv;A,1,', '-5,1,-2;A,1,'],
  ['sgq0a1 |r3|r 1;A,1,,1', '|r3|r 1;A,1,,1'],
])('the record %s loses its arrival and its other days, once', (value, record) => {
  expect([upgradeRecord(value), upgradeRecord(record)]).toEqual([record, record]);
});
