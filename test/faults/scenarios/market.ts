import { cpSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { compareMarket, settled } from '../../support/market.js';
import { recount } from '../../support/recount.js';
import { spawnRedis, tempFolder } from '../../support/servers.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';

/** Kills the leading rollup and Redis, and deletes, truncates and swaps the file, while another rollup stands by. */
export const market: Scenario = {
  name: 'market',
  async run(trial) {
    const redis = trial.own(await spawnRedis(['--appendonly', 'yes', '--appendfsync', 'always']));
    const ROLLUP_DIR = tempFolder();
    trial.own({ stop: async () => rmSync(ROLLUP_DIR, { recursive: true, force: true }) });
    const rig = await new Rig(trial, redis.url, { env: { ROLLUP_DIR } }).start([
      'purchase',
      'delist',
      'vote',
      'follow',
      'session',
      'rollup',
      'rollup',
    ]);
    const { client, crew, store } = rig;
    async function killLeader(harm = (_file: string) => {}) {
      const leader = await rig.until(async () => {
        const owner = await store.redis.get(store.keyspace.internal('market:leader'));
        return crew.living('rollup').find(({ pid }) => owner?.endsWith(`:${pid}`));
      });
      await crew.end(leader, 'SIGKILL');
      // The standby takes over only once the lease has run out.
      for (const name of readdirSync(ROLLUP_DIR, { recursive: true }))
        if (`${name}`.endsWith('.duckdb')) harm(join(ROLLUP_DIR, `${name}`));
      await crew.start('rollup');
    }
    const older = join(ROLLUP_DIR, 'older');
    const harms = [
      (file) => cpSync(file, older),
      rmSync,
      (file) => truncateSync(file, 20_000),
      (file) => cpSync(older, file),
    ];
    const restartRedis = () => redis.kill().then(redis.restart);

    const faults = Array(trial.size(1, 3))
      .fill([...harms.map((harm) => () => killLeader(harm)), restartRedis])
      .flat();
    let compared = 0;
    for (const [n, fault] of faults.entries()) {
      trial.say(`fault ${n + 1} of ${faults.length}`);
      await settled(() => client.market.top(), 90_000);
      await rig.load.during(trial.size(1000, 8000), async () => {
        await rig.working();
        await sleep(trial.random.int(0, 50));
        await fault();
      });
      await rig.drained();
      // Each comparison leaves its queries in use through the next fault.
      const result = await compareMarket(
        client,
        recount(rig.load.acknowledged),
        trial.size(['all'], undefined),
      );
      trial.problems.push(
        ...result.differences.map((difference) => JSON.stringify(difference).slice(0, 400)),
      );
      compared += result.compared;
    }
    await rig.verify();
    trial.notes.push(
      `${faults.length} kills of rollup or Redis, with the file kept, deleted, truncated and swapped`,
      `${compared} answers of the market compared`,
    );
  },
};
