import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { readMarketState } from '../../../shared/rankings/market/ask.js';
import { Rollup } from '../../../shared/rankings/market/rollup/rollup.js';
import { delist, entry, purchase } from '../../rankings/events.js';
import { compareMarket } from '../../support/market.js';
import { recount } from '../../support/recount.js';
import { until } from '../../support/until.js';
import { DAY, iso, times, type Work } from './stage.js';

const on = (day: number) => ({ occurredAt: iso(Date.UTC(2024, 6, 1, 12) + day * DAY) });

export const loadMarket: Work = async (stage) => {
  const { context, store, client } = stage;
  // Boards too large for one step.
  const events = times(6, (order) => {
    const products = times(500, (n) => [`p${500 * order + n}`, [1 + ((7 * order + n) % 97), 500 + order]]);
    return purchase(`o${order}`, Object.fromEntries(products), on(order % 2));
  });
  await stage.apply(events);
  async function meanwhile(steps: number) {
    const more = [
      purchase(`late${steps}`, { [`p${steps}`]: 1000, [`new${steps}`]: 3 }, on(steps % 3)),
      entry(`p${steps}`, { parentId: 'p0', categories: ['late'] }),
      delist(`p${96 + steps}`, on(0)),
    ];
    events.push(...more);
    await stage.apply(more, [purchaseJobs, delistJobs]);
  }
  const rollup = new Rollup(context);
  const turn = () => store.read(() => rollup.run(new AbortController().signal));
  async function load() {
    await turn();
    const { sellers, lagMs } = await store.read(() => readMarketState(store));
    return sellers === 1 && lagMs === 0;
  }
  await stage.interrupted(() => until(load, 120_000), { meanwhile });

  // The copy that was interrupted gives the answers.
  let comparing = true;
  const turning = until(() => turn().then(() => !comparing), 120_000);
  const { differences } = await compareMarket(client, recount(events), ['all', '2024-07-02']).finally(() => {
    comparing = false;
  });
  await turning;
  stage.same('market rankings that differ', differences, []);
};
