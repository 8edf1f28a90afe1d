import { rmSync } from 'node:fs';
import { Database } from '../../../shared/analytics/database.js';
import { Follower } from '../../../shared/analytics/follower.js';
import { folderOf, Rollup, startRollup } from '../../../shared/analytics/rollup.js';
import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { cancel, delist, entry, purchase } from '../../rankings/events.js';
import { compareRankings } from '../../support/compare.js';
import { compareMarket } from '../../support/market.js';
import { recount } from '../../support/recount.js';
import { tempFolder } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { DAY, iso, type Stage, times, type Work } from './stage.js';

const on = (day: number) => ({ occurredAt: iso(Date.UTC(2024, 6, 1, 12) + day * DAY) });

/** A seller too large for one step, and a rollup that takes a step only when `work` tells it to. */
async function withRollup(stage: Stage, work) {
  const events = times(600, (order) => {
    const products = times(20, (n) => [
      `p${(20 * order + n) % 5000}`,
      [1 + ((7 * order + n) % 97), 500 + order],
    ]);
    return purchase(`o${order}`, Object.fromEntries(products), on(order % 2));
  });
  await stage.apply(events);
  async function send(more) {
    events.push(...more);
    await stage.apply(more, [purchaseJobs, delistJobs]);
  }
  // Orders of every bucket change, whether the load has passed it or not.
  const sell = (steps: number) =>
    send([
      purchase(`late${steps}`, { [`p${steps}`]: 1000, [`new${steps}`]: 3 }, on(steps % 3)),
      ...times(20, (n) => cancel(`o${20 * steps + n}`)),
    ]);

  const context = { ...stage.context, config: { ...stage.context.config, ROLLUP_DIR: tempFolder() } };
  try {
    const database = await Database.open(folderOf(context), '1GB');
    const rollup = new Rollup(
      context,
      database,
      await Follower.open(context, database),
      new AbortController().signal,
    );
    await work({ rollup, events, send, sell }).finally(() => database.close());

    // The file that was interrupted gives the answers.
    const serving = await startRollup(context);
    const { differences } = await compareMarket(stage.client, recount(events), ['all', '2024-07-02']).finally(
      () => serving.stop(),
    );
    stage.same('market rankings that differ', differences, []);
  } finally {
    rmSync(context.config.ROLLUP_DIR, { recursive: true });
  }
}

export const loadMarket: Work = (stage) =>
  withRollup(stage, ({ rollup, send, sell }) =>
    stage.interrupted(() => rollup.turn(), {
      async meanwhile(steps) {
        await sell(steps);
        await send([
          entry(`p${steps}`, { parentId: 'p0', categories: ['late'] }),
          delist(`p${96 + steps}`, on(0)),
        ]);
      },
    }),
  );

export const cacheRanking: Work = (stage) =>
  withRollup(stage, async ({ rollup, events, sell }) => {
    const id = 'all:parent::false';
    const question = {
      kind: 'cache',
      sellerId: 's',
      id,
      group: 'parent',
      includeDelisted: false,
      by: 'units',
      min: 1,
    };
    const key = `${sellerKeys(stage.store.keyspace, 's').base}:cached:${id}`;
    // An interruption ends a try, and readers ask for another.
    const cached = () =>
      rollup.questions
        .take(`0 - ${JSON.stringify(question)}`)
        .then(async () => Number(await stage.store.redis.get(key)));
    await rollup.turn();
    await stage.interrupted(() => until(cached, 120_000), { meanwhile: sell });
    stage.same(
      'cached parents',
      (await compareRankings(stage.client, recount(events), ['all'], { group: 'parent' })).differences,
      [],
    );
  });
