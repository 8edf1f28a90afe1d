import { setTimeout as sleep } from 'node:timers/promises';
import { compareMarket, settled } from '../../support/market.js';
import { recount } from '../../support/recount.js';
import { spawnRedis } from '../../support/servers.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';

/** Kills the leading rollup and Redis by turns, while another rollup stands by and the market is read. */
export const market: Scenario = {
  name: 'market',
  async run(trial) {
    const redis = trial.own(await spawnRedis(['--appendonly', 'yes', '--appendfsync', 'always']));
    const rig = await new Rig(trial, redis.url).start([
      'purchase',
      'delist',
      'vote',
      'follow',
      'session',
      'rollup',
      'rollup',
    ]);
    const { client, crew, store } = rig;
    async function killLeader() {
      const leader = await rig.until(async () => {
        const owner = await store.redis.get(store.keyspace.internal('market:leader'));
        return crew.living('rollup').find(({ pid }) => owner?.endsWith(`:${pid}`));
      });
      await crew.end(leader, 'SIGKILL');
      await crew.start('rollup');
    }
    const restartRedis = () => redis.kill().then(redis.restart);

    const count = trial.size(1, 5);
    let compared = 0;
    for (const [n, fault] of Array(count).fill([killLeader, restartRedis]).flat().entries()) {
      trial.say(`fault ${n + 1} of ${2 * count}`);
      await settled(() => client.market.top(), 90_000);
      await rig.load.during(trial.size(2000, 8000), async () => {
        await rig.working();
        await sleep(trial.random.int(0, 50));
        await fault();
      });
      await rig.drained();
      // Each comparison leaves its queries in use through the next fault.
      const result = await compareMarket(client, recount(rig.load.acknowledged));
      trial.problems.push(
        ...result.differences.map((difference) => JSON.stringify(difference).slice(0, 400)),
      );
      compared += result.compared;
    }
    await rig.verify();
    trial.notes.push(
      `rollup and Redis killed ${count} times each`,
      `${compared} answers of the market compared`,
    );
  },
};
