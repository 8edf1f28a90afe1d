import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { bucketOf, fleetKeys, sellerKeys } from '../../../shared/rankings/keys.js';
import { backfill, fillers } from '../../../shared/rankings/sellers/backfill.js';
import { finishPurges } from '../../../shared/rankings/sellers/purge.js';
import { entry, purchase } from '../../rankings/events.js';
import { compareRankings } from '../../support/compare.js';
import { recount, totalsOf } from '../../support/recount.js';
import { importReleased } from '../../support/released.js';
import { times, type Work } from './stage.js';

const BOTH = [purchaseJobs, delistJobs];

/** Sales and entries of this many hundreds of products. */
const stock = (hundreds: number) => [
  ...times(hundreds, (order) =>
    purchase(`o${order}`, Object.fromEntries(times(100, (n) => [`p${100 * order + n}`, [1 + n, order]]))),
  ),
  ...times(100 * hundreds, (n) => entry(`p${n}`, { name: `Tea ${n}`, parentId: `f${n % 500}` })),
];

export const groupedRead: Work = async (stage) => {
  const events = stock(20);
  await stage.apply(events, BOTH);
  async function meanwhile(steps: number) {
    const changes = [
      purchase(`late${steps}`, { [`p${steps}`]: 1000 }),
      entry(`p${7 * steps}`, { parentId: 'moved' }),
    ];
    events.push(...changes);
    await stage.apply(changes, BOTH);
  }
  const query = { group: 'parent' } as const;
  await stage.interrupted(() => stage.client.top('s', query), { meanwhile });
  stage.same(
    'parents',
    (await compareRankings(stage.client, recount(events), ['all'], query)).differences,
    [],
  );
};

export const search: Work = async (stage) => {
  await stage.apply(stock(30), BOTH);
  // Only the catalogue has these names, and only a board these ids.
  await stage.apply([purchase('more', Object.fromEntries(times(2000, (n) => [`tea${n}`, 1])))]);
  const { total } = await stage.interrupted(() => stage.client.products('s', { search: 'tea' }));
  stage.same('products found', total, 5000);
};

export const fillTotals: Work = async (stage) => {
  // All in one bucket and on one day's boards, which are then too large for one step.
  const orderIds = times(100_000, (n) => `o${n}`).filter((id) => bucketOf(id) === 0);
  const events = orderIds.map((id, n) => purchase(id, { [`p${n}`]: [2, n] }));
  await stage.apply(events);
  const { store } = stage;
  const { meta, base } = sellerKeys(store.keyspace, 's');
  await store.redis.hdel(meta, 'epoch', 'counted');
  await store.redis.del(`${base}:totals`);

  await stage.interrupted(() => backfill(store, fillers()));
  const { orders, units, revenue, complete } = await stage.client.summary('s', { period: '2024' });
  stage.same(
    'totals',
    { orders, units, revenue, complete },
    { ...totalsOf(recount(events).get('s')), complete: true },
  );
};

export const finishReleasedPurge: Work = async (stage) => {
  const sales = (sellerId: string) => [purchase('o1', { A: 1 }, { sellerId }), entry('A', { sellerId })];
  await stage.apply([...sales('gone'), ...sales('kept')], BOTH);
  await stage.client.top('gone', { group: 'parent' });
  const old = (await importReleased()).createClient({ redisUrl: stage.context.config.REDIS_URL });
  await old.purge('gone').finally(() => old.close());

  const { store } = stage;
  await stage.interrupted(() => finishPurges(store));
  stage.same('keys left', await stage.keys('*seller:rank:gone*'), []);
  stage.same('sellers', await store.redis.zrange(fleetKeys(store.keyspace).followed, 0, '-1'), ['kept']);
  stage.same('orders', (await stage.client.summary('kept')).orders, 1);
};
