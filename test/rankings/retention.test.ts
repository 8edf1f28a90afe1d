import { describe, expect, test, vi } from 'vitest';
import { rankingTasks } from '../../shared/rankings/jobs.js';
import { fleetKeys, sellerKeys } from '../../shared/rankings/keys.js';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { incompleteFor } from '../../shared/rankings/sellers/gaps.js';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { TARGETS } from '../support/fleet.js';
import { cancel, credit, purchase, refund } from './events.js';
import { shop } from './shop.js';

const DAY = 86_400_000;
const ago = (days) => ({ occurredAt: new Date(Date.now() - days * DAY).toISOString() });
const dateOf = (days) => ago(days).occurredAt.slice(0, 10);
const CLOSED = expect.stringMatching(/^day is closed: orders of \d{4}-\d\d-\d\d/);

async function runTasks({ context }) {
  for (const task of rankingTasks(context)) await task.run(Date.now(), new AbortController().signal);
}

test('with no RETENTION an order of any age is refunded, moved and recognised', async () => {
  const fleet = await shop();
  const orders = ['refunded', 'moved', 'repeated'].map((id) => purchase(id, { [id]: 5 }, ago(1100)));
  await fleet.apply(orders);
  vi.spyOn(fleet.store, 'now').mockResolvedValue(Date.now() + 1000 * DAY);
  await runTasks(fleet);
  const edit = purchase('moved', { moved: 2 }, { revision: 1, ...ago(1) });
  expect(await fleet.apply([refund('refunded', 'r', { refunded: 1 }), edit, ...orders])).toEqual([]);
  expect(await fleet.units()).toEqual({ refunded: 4, moved: 2, repeated: 5 });
  expect(await fleet.units({ period: dateOf(1100) })).toEqual({ refunded: 4, repeated: 5 });
});

test.each(['ORDER_RETENTION', 'BOARD_RETENTION'])(
  '%s stops the boot, and says not to copy its value',
  (name) => {
    expect(() => loadConfig({ REDIS_URL: 'redis://127.0.0.1', [name]: '90d' })).toThrow(
      new RegExp(`${name}: is replaced by RETENTION.*Do not copy.*date.*keys too`),
    );
  },
);

describe.each(TARGETS)('on %s', (target) => {
  test('a closed day loses its orders and keys together, and stays in all time', async () => {
    const { apply, store, client, units, keys, redis } = await shop(target);
    await apply([
      ...Array.from({ length: 1000 }, (_, n) => purchase(`o${n}`, { A: [2, 10] }, ago(40))),
      refund('o1', 'r', { A: 2 }),
      credit('c', { B: [1, 5] }, ago(31)),
      purchase('kept', { A: [4, 1] }, ago(30)),
    ]);
    const allTime = await client.summary('s');
    expect(await closeOldDays(store, 30 * DAY)).toEqual({ orders: 1001, days: 2, faults: [] });
    expect(await closeOldDays(store, 30 * DAY)).toEqual({ orders: 0, days: 0, faults: [] });

    const kept = dateOf(30).replaceAll('-', '');
    expect((await keys()).flatMap((key) => /:(\d{8}|orders)/.exec(key)?.[1] ?? [])).toEqual([
      kept,
      kept,
      'orders',
    ]);
    expect(await redis.hgetall(`${sellerKeys(store.keyspace, 's').base}:rest`)).toEqual({
      'closed:units:A': '1998',
      'closed:revenue:A': '9990',
      'closed:units:B': '-1',
      'closed:revenue:B': '-5',
      'closed:orders:': '999',
    });
    expect(await client.summary('s')).toMatchObject({ ...allTime, series: expect.anything() });
    expect([await units(), await units({ period: dateOf(30) })]).toEqual([{ A: 2002 }, { A: 4 }]);
    expect(await client.top('s', { period: dateOf(31) })).toMatchObject({
      total: 0,
      incomplete: 'retention',
    });
    expect(await client.verify('s')).toMatchObject({ differences: [] });

    const rejected = await apply([
      purchase('o2', { A: 2 }, ago(40)),
      credit('new', { A: 1 }, ago(31)),
      purchase('kept', { A: 4 }, { revision: 1, ...ago(31) }),
      refund('kept', 'r', { A: 1 }, ago(40)),
    ]);
    expect(rejected).toEqual([0, 1, 2].map((index) => ({ index, reason: CLOSED })));
    expect(await units()).toEqual({ A: 2001 });
  });
});

test("a worker refuses a day that RETENTION is due to close, in the seller's zone, and a client can tell beforehand", async () => {
  const fleet = await shop('standalone', { RETENTION: '30d' });
  const { apply, client, store } = fleet;
  vi.spyOn(store, 'now').mockResolvedValue(Date.parse('2024-07-31T20:00:00Z'));
  await client.setTimeZone('s', 'Asia/Tokyo');
  const at = (occurredAt) => purchase(occurredAt, { A: 1 }, { occurredAt });
  expect(await apply([at('2024-07-01T14:59:59Z'), at('2024-07-01T15:00:00Z')])).toEqual([
    { index: 0, reason: CLOSED },
  ]);
  expect(await client.top('s', { period: '2024-07-01' })).toMatchObject({ incomplete: 'retention' });

  expect((await client.seller('s')).closedBefore).toBe('2024-07-02');
  await runTasks(fleet);
  expect((await client.seller('new')).closedBefore).toBe(dateOf(30));
});

test('a process whose clock is two years fast closes nothing early', async () => {
  const fleet = await shop('standalone', { RETENTION: '30d' });
  await fleet.apply(purchase('o1', { A: 1 }, ago(29)));
  const [day, { now }] = [dateOf(29), Date];
  vi.spyOn(Date, 'now').mockImplementation(() => now() + 730 * DAY);
  await runTasks(fleet);
  expect(await fleet.client.order('s', 'o1')).toMatchObject({ day });
});

test('an order that waits to be moved off a closed day can no longer be changed', async () => {
  const { apply, store, redis, units } = await shop();
  await apply(purchase('o1', { A: 5 }, ago(40)));
  const closedBefore = Math.floor(Date.now() / DAY) - 30;
  await redis.hset(sellerKeys(store.keyspace, 's').meta, 'gaps', JSON.stringify({ closedBefore }));
  const changes = [
    refund('o1', 'r', { A: 1 }),
    cancel('o1'),
    purchase('o1', { A: 1 }, { revision: 1, ...ago(0) }),
  ];
  expect(await apply(changes)).toEqual([0, 1, 2].map((index) => ({ index, reason: CLOSED })));
  expect(await units()).toEqual({ A: 5 });
});

test("closing takes a sealed day's figures along, and cancels whose purchase can no longer come", async () => {
  const { apply, store, redis, client } = await shop();
  const { base } = sellerKeys(store.keyspace, 's');
  await apply([purchase('o1', { A: 1 }), cancel('early'), cancel('late')]);
  await redis.hset(`${base}:rest`, '20240701:units:a:b', 3, '29990101:units:A', 1);
  await redis.zadd(`${base}:unmatched`, Date.now() / 1000 - 40 * 86_400, 'early');
  await closeOldDays(store, 30 * DAY);
  expect(await redis.hgetall(`${base}:rest`)).toEqual({
    'closed:units:A': '1',
    'closed:orders:': '1',
    'closed:units:a:b': '3',
    '29990101:units:A': '1',
  });
  expect([await client.order('s', 'early'), (await client.order('s', 'late')).cancelled]).toEqual([
    null,
    true,
  ]);
  expect((await readUnmatched(store, Date.now() + 2 * DAY)).examples).toEqual([
    { sellerId: 's', orderId: 'late' },
  ]);
});

test('a damaged seller is reported, and the others are closed', async () => {
  const { apply, store, redis } = await shop();
  await apply([purchase('o1', { A: 1 }, { sellerId: 'a' }), purchase('o1', { A: 1 })]);
  await redis.set(`${sellerKeys(store.keyspace, 'a').base}:rest`, 'text');
  await redis.zadd(fleetKeys(store.keyspace).sellers, 0, 'purged');
  expect(await closeOldDays(store, DAY)).toEqual({
    orders: 1,
    days: 1,
    faults: [{ sellerId: 'a', reason: expect.stringContaining('WRONGTYPE') }],
  });
  expect(await redis.exists(sellerKeys(store.keyspace, 'purged').meta)).toBe(0);
});

test.each([
  [{ closedBefore: 10 }, { from: 9, to: 20 }, ['retention', 'retention', 'retention']],
  [{ closedBefore: 10 }, { from: 10, to: 20 }, [undefined, undefined, undefined]],
  [{ closedBefore: 10 }, undefined, [undefined, undefined, 'retention']],
  [{ closed: [20] }, { from: 10, to: 20 }, ['retention', 'retention', 'retention']],
  [{ closed: [20] }, undefined, [undefined, undefined, 'orders']],
  [{ sealed: [10] }, { from: 10, to: 20 }, [undefined, undefined, 'orders']],
  [{ sealed: [10], uncounted: [10] }, undefined, [undefined, 'orders', 'orders']],
  [{ sealed: [9], uncounted: [9] }, { from: 10, to: 20 }, [undefined, undefined, undefined]],
])('with gaps %j, figures, counts and orders of %j are incomplete for %j', (gaps, range, reasons) => {
  expect(['figures', 'counts', 'orders'].map((needs) => incompleteFor(gaps, range, needs))).toEqual(reasons);
});
