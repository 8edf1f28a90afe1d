import { describe, expect, test } from 'vitest';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { sweep } from '../../shared/rankings/sellers/retention.js';
import { OrderWriter } from '../../shared/rankings/write/writer.js';
import { TARGETS } from '../support/fleet.js';
import { cancel, credit, NOON, purchase, refund } from './events.js';
import { shop } from './shop.js';

const DAY = 86_400_000;

/** A shop whose writes and sweeps can be made to happen some days from now. */
async function shopInTime(target, retention = { ordersMs: 90 * DAY, boardsMs: 400 * DAY }) {
  const fleet = await shop(target);
  const writer = new OrderWriter(fleet.store, { defaultZone: 'UTC', onConflicts: async () => {} });
  const start = Date.now();
  return {
    ...fleet,
    writeOn: (day, ...events) =>
      writer.handle(
        events.map((e) => ({ ...e, occurredAt: Date.parse(e.occurredAt) })),
        start + day * DAY,
      ),
    sweepOn: (day) => sweep(fleet.store, retention, start + day * DAY),
  };
}

describe.each(TARGETS)('on %s', (target) => {
  test('an order is remembered from its last event, repeats included', async () => {
    const { writeOn, sweepOn, client } = await shopInTime(target);
    await writeOn(0, ...['quiet', 'repeated', 'refunded'].map((id) => purchase(id, { A: 5 })));
    await writeOn(50, purchase('repeated', { A: 5 }), refund('refunded', 'r1', { A: 1 }));
    expect((await sweepOn(89.99)).orders).toBe(0);
    expect((await sweepOn(91)).orders).toBe(1);
    expect(await client.order('s', 'quiet')).toBeNull();
    expect((await sweepOn(141)).orders).toBe(2);
  });

  test('forgetting an order seals its day, against unknown orders only', async () => {
    const { writeOn, sweepOn, apply, units, client } = await shopInTime(target);
    await writeOn(-100, purchase('old', { A: 1 }));
    await writeOn(0, purchase('known', { B: 1 }));
    await sweepOn(0);
    expect((await client.seller('s')).sealedDays).toEqual(['2024-07-01']);

    const rejected = await apply([
      purchase('old', { A: 1 }),
      refund('old', 'r1', { A: 1 }),
      credit('new', { A: 1 }),
      purchase('known', { B: 2 }, { revision: 1 }),
      purchase('next day', { C: 1 }, { occurredAt: '2024-07-02T00:00:00Z' }),
      purchase('old', { A: 1 }, { sellerId: 'other', occurredAt: NOON }),
    ]);
    const reason = expect.stringMatching(/^day is sealed: orders of 2024-07-01/);
    expect(rejected).toEqual([
      { index: 0, reason },
      { index: 2, reason },
    ]);
    expect(await units()).toEqual({ A: 1, B: 2, C: 1 });
  });

  test('day boards go after their retention, and all-time totals stay', async () => {
    const { writeOn, sweepOn, units, keys, store } = await shopInTime(target);
    await writeOn(
      0,
      cancel('never bought'),
      ...Array.from({ length: 1000 }, (_, n) => purchase(`o${n}`, { A: 1 })),
    );
    expect(await sweepOn(399)).toEqual({ orders: 1001, days: 0, faults: [] });
    expect(await units({ period: '2024' })).toEqual({ A: 1000 });
    expect((await sweepOn(401)).days).toBe(1);
    expect((await keys()).filter((key) => /20240701|orders|view|derived|unmatched/.test(key))).toEqual([]);
    expect([await units({ period: '2024' }), await units()]).toEqual([{}, { A: 1000 }]);
    expect((await readUnmatched(store, Date.now() + 401 * DAY)).count).toBe(0);
  });
});

test('a period with a dropped day says so, also once an edit has moved an order to that day', async () => {
  const { writeOn, sweepOn, client } = await shopInTime('standalone');
  const august = { occurredAt: '2024-08-01T12:00:00Z' };
  await writeOn(-500, purchase('old', { A: 1 }));
  await writeOn(-100, purchase('sealed', { A: 2 }, august));
  await writeOn(0, purchase('kept', { A: 4 }, august));
  await sweepOn(0);
  const cut = { complete: false, incomplete: 'retention' };
  expect(await client.top('s', { period: '2024' })).toMatchObject({ ...cut, items: [{ units: 6 }] });
  expect(await client.top('s', { period: '2024-07-01' })).toMatchObject(cut);
  expect(await client.top('s', { period: '2024-08', compare: true })).toMatchObject(cut);
  expect(await client.product('s', 'A', { period: '2024' })).toMatchObject(cut);
  for (const period of ['all', '2024-08', '2024-06'])
    expect((await client.top('s', { period })).complete).toBe(true);
  await writeOn(0, purchase('kept', { A: 4 }, { revision: 1 }));
  expect(await client.top('s', { period: '2024-07-01' })).toMatchObject({ ...cut, total: 1 });
});

test('a board stays as long as one of its orders', async () => {
  const { writeOn, sweepOn, units } = await shopInTime('standalone', { ordersMs: 90 * DAY, boardsMs: DAY });
  await writeOn(0, purchase('o1', { A: 5 }));
  await writeOn(80, purchase('o1', { A: 5 }));
  await sweepOn(160);
  await writeOn(160, refund('o1', 'r1', { A: 1 }));
  expect(await units({ period: '2024-07-01' })).toEqual({ A: 4 });
});

test('a seller that cannot be swept is reported, and the others are swept', async () => {
  const { writeOn, sweepOn, redis, prefix } = await shopInTime('standalone');
  await writeOn(0, purchase('o1', { A: 1 }, { sellerId: 'a' }), purchase('o1', { A: 1 }));
  await redis.set(`${prefix}seller:rank:a:sealed`, 'text');
  expect(await sweepOn(91)).toMatchObject({
    orders: 1,
    faults: [{ sellerId: 'a', reason: expect.stringContaining('WRONGTYPE') }],
  });
});

test('an order seals every day that it was dated on, so replaying its history counts nothing', async () => {
  const { writeOn, sweepOn, apply, units, client } = await shopInTime('standalone');
  const versions = [0, 2, 1].map((revision) =>
    purchase('o1', { A: 5 - revision }, { revision, occurredAt: `2024-07-0${revision + 1}T12:00:00Z` }),
  );
  for (const version of versions) await writeOn(-100, version);
  await sweepOn(0);
  expect((await client.seller('s')).sealedDays).toEqual(['2024-07-01', '2024-07-02', '2024-07-03']);
  const rejected = await apply(Array(30).fill(versions).flat());
  expect(rejected.filter(({ reason }) => reason.startsWith('day is sealed'))).toHaveLength(90);
  expect(await units()).toEqual({ A: 3 });
});
