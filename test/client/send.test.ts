import { expect, onTestFinished, test } from 'vitest';
import { createClient, InvalidInputError, SendError } from '../../shared/client/index.js';
import { adopt, Stamps } from '../../shared/client/prepare.js';
import { SCHEMAS } from '../../shared/queues.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { stripUnknownFields } from '../../shared/runtime/events/lookalikes.js';
import { checkFormat } from '../../shared/runtime/redis/format.js';
import { delist, purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { spawnRedis } from '../support/servers.js';

const stored = async (store, queue = 'purchase') =>
  (await store.queue(queue).getWaiting()).map((job) => job.data);
/** On a quarter of an hour. */
const T0 = 9e11;
const unstamped = (orderId) => purchase(orderId, { A: 1 }, { occurredAt: undefined });

test('concurrent sends share jobs of at most 1,000 events, in their own queues', async () => {
  const { client, store } = await testFleet();
  await Promise.all(
    [delist('A'), ...Array.from({ length: 2500 }, (_, n) => unstamped(n))].map((event) => client.send(event)),
  );
  expect((await stored(store)).map((data) => data.length)).toEqual([1000, 1000, 500]);
  expect(await stored(store, 'delist')).toMatchObject([{ type: 'delist' }]);
});

test('a job stays within 4 MB, and a larger event is refused', async () => {
  const { client, store } = await testFleet();
  const padded = (bytes) => purchase('o1', { A: 1 }, { note: 'é'.repeat(bytes / 2) });
  await client.send(Array(4).fill(padded(1_500_000)));
  expect((await stored(store)).map((data) => data.length)).toEqual([2, 2]);
  await expect(client.send(padded(4_200_000))).rejects.toThrow('event 0: is larger than 4 MB');
});

test('an event that is taken without a copy is never thought smaller than it is', () => {
  const named = (count, name) => ({
    ...purchase('o1', { A: 1 }),
    lines: Array(count).fill({ productId: name, name, quantity: 1e7, amount: 1e12 }),
  });
  for (const event of [named(1, 'a'), named(2000, 'a'), named(500, '\x01'.repeat(256))]) {
    expect(adopt(event).bytes).toBeGreaterThan(Buffer.byteLength(JSON.stringify(event)));
  }
  expect(adopt(named(2000, 'a'.repeat(256))).bytes).toBeLessThan(2e6);
  expect(() => adopt(named(2000, '\x01'.repeat(256)))).toThrow('is larger than 4 MB');
});

test('one invalid event queues none of its call, and spares a concurrent call', async () => {
  const { client, store } = await testFleet();
  const [error] = await Promise.all([
    client.send([unstamped('o1'), purchase('o2', { A: -1 }), purchase(3n, { A: 1 })]).catch((error) => error),
    client.send(unstamped('o4')),
  ]);
  expect(error).toBeInstanceOf(InvalidInputError);
  expect(error.issues).toMatchObject([
    { index: 1, field: 'lines[0].quantity' },
    { index: 2, message: expect.stringContaining('BigInt') },
  ]);
  expect(await stored(store)).toMatchObject([{ orderId: 'o4' }]);
});

test('an event is copied when sent, and the copy is stamped', async () => {
  const { client, store } = await testFleet();
  const event = unstamped('o1');
  const first = client.send(event);
  event.lines[0].quantity = 2;
  await Promise.all([first, client.send(event)]);
  const [[a, b]] = await stored(store);
  expect([a.lines[0].quantity, b.lines[0].quantity, event.occurredAt]).toEqual([1, 2, undefined]);
  expect(Date.parse(b.occurredAt)).toBeGreaterThan(Date.parse(a.occurredAt));
});

test('the values of unknown fields are never queued', async () => {
  const { client, store } = await testFleet();
  const lines = [{ productId: 'A', quantity: 1, name: 'Tea', price: 5, engraving: 'For Ann' }];
  const known = {
    attributes: { country: 'DE' },
    currency: 'EUR',
    type: 'purchase',
    sellerId: 's',
    orderId: 1,
    occurredAt: '2024-01-01T00:00:00Z',
  };
  const hostile = JSON.parse('{"__proto__":"ann","constructor":"ann","occurredAtStamped":"ann"}');
  await client.send({ ...known, ...hostile, email: 'ann@example.com', customer: { name: 'Ann' }, lines });
  expect(await stored(store)).toEqual([
    { ...known, lines: [{ productId: 'A', quantity: 1, name: 'Tea', price: null }] },
  ]);
});

test.each([
  ['UTC', '2026-12-31T00:00:00Z'],
  ['Kathmandu', '2026-12-31T00:00:00+05:45'],
])('a burst just before midnight in %s keeps its day, and its order within a subject', (_zone, time) => {
  const midnight = Date.parse(time);
  for (const early of [1500, 600, 1]) {
    const stamps = new Stamps();
    const burst = Array.from({ length: 5000 }, (_, n) => stamps.next(() => `${n % 100}`, midnight - early));
    expect(burst.filter((stamp, n) => stamp >= midnight || stamp <= burst[n - 100])).toEqual([]);
    expect(Math.max(...burst.map(() => stamps.next(() => 'busy', midnight - early)))).toBe(midnight - 1);
    expect(stamps.next(() => 'busy', midnight)).toBe(midnight);
  }
});

test('stamps increase strictly per subject, and stay near the clock under any load', () => {
  const stamps = new Stamps();
  const latest = new Map();
  for (let n = 0; n < 300_000; n++) {
    const [subject, now] = [`${n % 1000}`, T0 + Math.floor(n / 100)];
    const stamp = stamps.next(() => subject, now);
    if (stamp <= latest.get(subject) || stamp < now || stamp > now + 1010)
      expect.fail(`stamp ${n} is ${stamp} at ${now}`);
    latest.set(subject, stamp);
  }
  expect(stamps.next(() => 'new', T0)).toBeGreaterThan(T0 + 3000);
});

test('a receipt tells what is pending, until a worker has applied it', async () => {
  const { client, work } = await testFleet();
  const receipt = await client.send([unstamped('o1'), delist('A')]);
  expect(await receipt.wait(0)).toEqual({ rejected: [], pending: [0, 1], unchanged: [], warnings: [] });
  work(purchaseJobs);
  await expect
    .poll(() => receipt.wait(0))
    .toEqual({ rejected: [], pending: [1], unchanged: [], warnings: [] });
});

test('close finishes the sends under way', async () => {
  const { env, store } = await testFleet();
  const client = createClient({ redisUrl: env.REDIS_URL, keyPrefix: env.KEY_PREFIX });
  const sending = client.send(unstamped('o1'));
  await client.close();
  expect([(await sending).accepted, (await stored(store)).length]).toEqual([1, 1]);
  await expect(client.send(unstamped('o2'))).rejects.toThrow(/closed/);
});

test('while Redis is away calls fail and say why; afterwards the same client works', async () => {
  const server = await spawnRedis();
  onTestFinished(server.stop);
  await server.kill();
  const client = createClient({ redisUrl: server.url });
  onTestFinished(() => client.close());

  const error = await client.send(unstamped('o1')).catch((error) => error);
  expect(error).toBeInstanceOf(SendError);
  expect(error.message).toMatch(/Redis at redis:\/\/127.0.0.1:\d+ is unavailable: .*ECONNREFUSED/);
  expect(error.events).toMatchObject([{ orderId: 'o1', occurredAt: expect.any(String) }]);
  await expect(client.top('s')).rejects.toThrow('is unavailable');

  await server.restart();
  await expect.poll(() => client.send(error.events)).toMatchObject({ accepted: 1 });
});

test('a client under the wrong key names is told so', async () => {
  const { env, store } = await testFleet();
  await checkFormat(store, true);
  const client = createClient({ redisUrl: env.REDIS_URL, keyPrefix: env.KEY_PREFIX, hashTags: true });
  onTestFinished(() => client.close());
  await expect(client.send(unstamped('o1'))).rejects.toThrow('written with HASH_TAGS=false');
});

test.each(['1 plain', '2 plain migrating', '99 plain'])('sending works in format %s', async (format) => {
  const { client, store, redis } = await testFleet();
  await redis.set(store.keyspace.internal('format'), format);
  expect((await (await client.send(unstamped('o1'))).wait(0)).pending).toEqual([0]);
});

test.each(Object.keys(SCHEMAS))('a %s event has known fields to keep', (type) => {
  const event = { type, occurredAt: 'kept', email: 'dropped' };
  stripUnknownFields(SCHEMAS[type], event);
  expect(event).toEqual({ type, occurredAt: 'kept' });
});

test('one very busy subject leaves the stamps of others near the clock', () => {
  const stamps = new Stamps();
  for (let n = 0; n < 200_000; n++) stamps.next(() => 'busy', T0 + Math.floor(n / 2));
  const now = T0 + 110_000;
  expect(stamps.next(() => 'other', now)).toBe(now);
  expect(stamps.next(() => 'busy', now)).toBe(T0 + 200_000);
});

test('what is sent after a client has closed is stamped later than all it sent', async () => {
  const { env, store, client } = await testFleet();
  const first = createClient({ redisUrl: env.REDIS_URL, keyPrefix: env.KEY_PREFIX });
  await first.send(Array.from({ length: 3000 }, (_, n) => delist(n)));
  await first.close();
  await client.send(delist('last'));
  const times = (await stored(store, 'delist')).flat().map(({ occurredAt }) => Date.parse(occurredAt));
  expect(times.pop()).toBeGreaterThan(Math.max(...times));
});

test('validation stops after 10,000 faults', async () => {
  const { client } = await testFleet();
  expect((await client.send(Array(50_000).fill({})).catch((error) => error)).issues).toHaveLength(10_000);
});

test('a database that Redis does not have is refused, not replaced by database 0', async () => {
  const { env, store } = await testFleet();
  const client = createClient({ redisUrl: `${env.REDIS_URL}/99`, keyPrefix: env.KEY_PREFIX });
  onTestFinished(() => client.close());
  await expect(client.send(unstamped('o1'))).rejects.toThrow('DB index is out of range');
  for (let n = 0; n < 3; n++) await expect(client.send(unstamped('o1'))).rejects.toThrow('unavailable');
  expect(await stored(store)).toEqual([]);
});
