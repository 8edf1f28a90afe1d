import { bucketOf, sellerKeys } from '../../../shared/rankings/keys.js';
import { pruneUnmatched, readUnmatched } from '../../../shared/rankings/orders/anomalies.js';
import { closeOldDays } from '../../../shared/rankings/sellers/retention.js';
import { cancel, purchase } from '../../rankings/events.js';
import { DAY, iso, times, type Work } from './stage.js';

const START = Date.UTC(2024, 6, 1, 12);
const on = (day: number) => ({ occurredAt: iso(START + day * DAY) });

export const retention: Work = async (stage) => {
  // All in one bucket, which is then too large for one step.
  const orderIds = times(100_000, (n) => `o${n}`).filter((id) => bucketOf(id) === 0);
  await stage.apply(orderIds.map((id, n) => purchase(id, { A: 1 }, on(n % 120))));
  const closed = await stage.interrupted(() => closeOldDays(stage.store, DAY));
  stage.same('closed', closed, { orders: orderIds.length, days: 120, faults: [] });
  stage.same('orders and days left', [await stage.keys('*:orders:*'), await stage.keys('*:2024*')], [[], []]);
  stage.same('differences', (await stage.client.verify('s')).differences, []);
  stage.same('units of all time', (await stage.client.top('s')).items[0].units, orderIds.length);
};

export const listUnmatched: Work = async (stage) => {
  const { store } = stage;
  const later = Date.now() + 2 * DAY;
  const count = async () => (await readUnmatched(store, later)).count;
  await stage.apply(times(2000, (n) => cancel(`early${n}`, { sellerId: `s${Math.floor(n / 1990)}` })));
  await store.redis.del(`${sellerKeys(store.keyspace, 's0').base}:unmatched`);
  await stage.interrupted(() => pruneUnmatched(store, later));
  stage.same('after pruning', await count(), 10);
};

export const purge: Work = async (stage) => {
  const sales = (sellerId: string) =>
    times(200, (n) => purchase(`o${n}`, { A: 1 }, { sellerId, ...on(n % 9) }));
  const period = '2024-07-01..2024-07-05';
  await stage.apply([...sales('gone'), ...sales('kept'), cancel('early', { sellerId: 'gone' })]);
  await stage.client.top('gone', { period });
  stage.same('answer', await stage.interrupted(() => stage.client.purge('gone')), true);
  stage.same('keys left', await stage.keys('*seller:rank:gone*'), []);
  stage.same('sellers', await stage.client.sellers(), ['kept']);
  await stage.sameRankings(sales('kept'), ['all', period]);
};
