import { bucketOf, sellerKeys } from '../../../shared/rankings/keys.js';
import { cancel, purchase } from '../../rankings/events.js';
import { iso, times, type Work } from './stage.js';

const START = Date.UTC(2024, 6, 1);
const PERIODS = ['all', '2024-07-02', '2024-07-01..2024-07-03'];

/** All in one bucket and of as many products, so that orders and boards are too large for one step. */
const sales = () =>
  times(100_000, (n) => `o${n}`)
    .filter((id) => bucketOf(id) === 0)
    .map((id, n) => purchase(id, { [`p${n}`]: [1 + (n % 7), n] }, { occurredAt: iso(START + n * 120_000) }));

export const listOrders: Work = async (stage) => {
  const events = sales();
  await stage.apply(events);
  const listed = await stage.interrupted(async () => {
    const ids = [];
    for (let cursor: string; cursor !== null; ) {
      const { items, next } = await stage.client.orderPage('s', { limit: 800, cursor });
      ids.push(...items.map(({ orderId }) => orderId));
      cursor = next;
    }
    return ids;
  });
  stage.same('orders', listed.sort(), events.map(({ orderId }) => orderId).sort());
};

export const verify: Work = async (stage) => {
  const events = sales();
  await stage.apply(events);
  await stage.store.redis.zincrby(sellerKeys(stage.store.keyspace, 's').leaderboard, 1, 'p0');
  const meanwhile = (steps: number) =>
    stage.apply([cancel(events[steps].orderId), purchase(`late${steps}`, { p0: 1 })]);
  const { differences } = await stage.interrupted(() => stage.client.verify('s'), { meanwhile });
  stage.same(
    'differences',
    differences.map(({ member, found, expected }) => [member, +found - +expected]),
    [['p0', 1]],
  );
};

export const repair: Work = async (stage) => {
  const events = sales();
  await stage.apply(events);
  await stage.store.redis.del(sellerKeys(stage.store.keyspace, 's').leaderboard);
  const { differences } = await stage.interrupted(() => stage.client.verify('s', { repair: true }));
  stage.same(
    'repaired',
    differences.map(({ repaired }) => repaired),
    times(events.length, () => true),
  );
  await stage.sameRankings(events, PERIODS);
};

export const uncancel: Work = async (stage) => {
  const events = sales().slice(0, 700);
  const orderIds = events.map(({ orderId }) => orderId);
  await stage.apply([...events, ...orderIds.map((id) => cancel(id))]);
  const { uncancelled } = await stage.interrupted(() => stage.client.uncancel('s', orderIds));
  stage.same('uncancelled', uncancelled, orderIds);
  await stage.sameRankings(events, PERIODS);
};

export const rezone: Work = async (stage) => {
  const events = sales();
  await stage.apply(events);
  await stage.interrupted(() => stage.client.rezone('s', 'Etc/GMT-9'));
  stage.same('differences', (await stage.client.verify('s')).differences, []);
  const later = (event) => ({ ...event, occurredAt: iso(Date.parse(event.occurredAt) + 9 * 3_600_000) });
  await stage.sameRankings(events.map(later), PERIODS);
};
