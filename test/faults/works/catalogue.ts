import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { entry, purchase } from '../../rankings/events.js';
import { compareRankings } from '../../support/compare.js';
import { recount } from '../../support/recount.js';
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
