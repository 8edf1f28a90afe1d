import { expect, test } from 'vitest';
import { BoardReader } from '../../shared/rankings/read/board-reader.js';
import { compareRankings } from '../support/compare.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { recount } from '../support/recount.js';
import { credit, delist, entry, purchase, relist } from './events.js';
import { shop } from './shop.js';

const PRODUCTS = 2400;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** A seller whose grouped views take many steps, and a way to change it at random. */
async function largeShop(target) {
  const fleet = await shop(target);
  const { int, pick } = seeded(1);
  const events = [];
  const send = async (more) => {
    events.push(...more);
    expect(await fleet.apply(more)).toEqual([]);
  };
  const time = (days) => ({
    occurredAt: new Date(Date.UTC(2024, 6, 1 + days) + events.length).toISOString(),
  });
  const any = () => `p${int(0, PRODUCTS + 50)}`;
  const some = (count) => Object.fromEntries(times(count, () => [any(), [int(1, 9), int(0, 999)]]));
  const entered = (id) =>
    entry(id, {
      ...time(0),
      parentId: `p${int(0, 300)}`,
      categories: times(int(0, 3), () => `c${int(0, 4)}`),
    });
  const change = () =>
    send([
      purchase(`o${events.length}`, some(40), time(int(0, 3))),
      credit(`c${events.length}`, some(10), time(1)),
      ...times(20, () => entered(any())),
      ...times(20, () => pick([delist, relist])(`p${int(0, 200)}`, time(0))),
    ]);
  await send([
    ...times(PRODUCTS, (n) => entered(`p${n}`)),
    ...times(6, (n) => purchase(`first${n}`, some(1500), time(n % 4))),
  ]);
  await change();
  const differences = async (period, query) =>
    (await compareRankings(fleet.client, recount(events), [period], query)).differences;
  return { ...fleet, change, differences };
}

test.each(TARGETS)('a grouped view is exact with changes between all its steps (%s)', async (target) => {
  const { store, change, differences } = await largeShop(target);
  let steps = 0;
  const redis = {
    isCluster: store.isCluster,
    async call(...args) {
      if (++steps <= 12) await change();
      return store.redis.call(...args);
    },
  };
  const reader = new BoardReader({ redis, keyspace: store.keyspace }, 'UTC');
  const day = Date.UTC(2024, 6, 1) / 86_400_000;

  for (const [period, range, query] of [
    ['all', undefined, { group: 'parent', includeDelisted: true }],
    ['2024-07-01..2024-07-03', { from: day, to: day + 2 }, { group: 'category', includeDelisted: false }],
    ['2024-07-02', { from: day + 1, to: day + 1 }, { category: 'c1', includeDelisted: false }],
  ]) {
    steps = 0;
    await reader.read(
      { sellerId: 's', by: 'units', rangeOn: () => range, ...query },
      { offset: 0, limit: 1 },
      Date.now(),
    );
    expect(steps).toBeGreaterThan(12);
    expect(await differences(period, query)).toEqual([]);
    await change();
    expect(await differences(period, query)).toEqual([]);
  }
});

test('a category that no entry lists leaves no view behind', async () => {
  const { apply, units, keys } = await shop();
  await apply([purchase('o1', { A: 1 }), entry('A', { categories: ['home'] })]);
  const before = await keys();
  expect(await units({ category: 'made-up', period: '2024' })).toEqual({});
  expect(await keys()).toEqual(before);
});
