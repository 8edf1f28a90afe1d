import { setTimeout as sleep } from 'node:timers/promises';
import { spawnProxy } from '../../support/proxy.js';
import { onServer, spawnRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';

/** What to cut the reply to: a write of orders, any script, the taking or ending of a job, a wait for one. */
const REQUESTS = [/seller:rank:/, /evalsha/i, /bull:purchase:active/, /bzpopmin/i, /cart\.set/];

export const cuts: Scenario = {
  name: 'cuts',
  async run(trial) {
    const proxy = trial.own(await spawnProxy(trial.own(await spawnRedis()).port));
    const rig = await new Rig(trial, proxy.url).start();
    const count = trial.size(15, 200);
    for (let n = 0; n < count; n++) {
      trial.say(`cut ${n + 1} of ${count}`);
      await rig.load.during(trial.random.int(200, 800), () => proxy.cutReply(REQUESTS[n % REQUESTS.length]));
    }
    await rig.verify();
    trial.notes.push(`${count} replies cut in half`, `${rig.load.refusals} sends repeated`);
  },
};

export const restart: Scenario = {
  name: 'restart',
  async run(trial) {
    const redis = trial.own(await spawnRedis(['--appendonly', 'yes', '--appendfsync', 'always']));
    const rig = await new Rig(trial, redis.url).start();
    const count = trial.size(2, 8);
    for (let n = 0; n < count; n++) {
      trial.say(`restart ${n + 1} of ${count}`);
      await rig.load.during(trial.size(6000, 12_000), async () => {
        await rig.working();
        await sleep(trial.random.int(0, 50));
        await redis.kill();
        await redis.restart();
      });
    }
    await rig.verify();
    trial.notes.push(
      `Redis killed ${count} times, appendfsync always`,
      `${rig.load.refusals} sends repeated`,
    );
  },
};

export const outage: Scenario = {
  name: 'outage',
  async run(trial) {
    const redis = trial.own(await spawnRedis());
    const proxy = trial.own(await spawnProxy(redis.port));
    const rig = await new Rig(trial, proxy.url).start();
    const seconds = trial.size(8, 60);
    await rig.load.during(trial.size(10_000, 50_000), async () => {
      await rig.working();
      trial.say(`Redis is away for ${seconds} s`);
      // First silent, as behind a broken link, and then turning connections away.
      process.kill(redis.pid(), 'SIGSTOP');
      await sleep(seconds * 750);
      proxy.shut();
      process.kill(redis.pid(), 'SIGCONT');
      await sleep(seconds * 250);
      proxy.open();
    });
    const backAt = Date.now();
    await rig.load.burst(5000);
    await rig.drained();
    trial.notes.push(
      `${seconds} s away`,
      `queues empty ${((Date.now() - backAt) / 1000).toFixed(1)} s later`,
    );
    await rig.verify();
    await Promise.all(rig.crew.living().map((member) => member.printed(/Redis is back/)));
  },
};

export const memory: Scenario = {
  name: 'memory',
  async run(trial) {
    const { url } = trial.own(await spawnRedis());
    const rig = await new Rig(trial, url).start();
    const events = trial.size(5000, 30_000);
    const setLimit = (room?: number) =>
      onServer(url, async (redis) => {
        const used = Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]);
        await redis.config('SET', 'maxmemory', room === undefined ? 0 : used + room);
      });
    const refused = (times: number) => {
      const before = rig.load.refusals;
      return until(() => rig.load.refusals >= before + times, 90_000);
    };

    trial.say('another program fills Redis, then frees it');
    await rig.store.redis.setrange('ballast', 256 * 2 ** 20, 'x');
    await rig.load.during(events, async () => {
      await rig.working();
      await setLimit(-32 * 2 ** 20);
      await refused(trial.size(10, 100));
      await rig.store.redis.del('ballast');
    });
    await rig.drained();

    trial.say('a backlog fills Redis');
    await Promise.all(rig.crew.living('purchase').map((worker) => rig.crew.end(worker, 'SIGTERM')));
    await setLimit(trial.size(2, 16) * 2 ** 20);
    let full = false;
    const filling = (async () => {
      while (!full) await rig.load.burst(2000);
    })();
    await refused(3);
    full = true;
    // Under the limit by a hair, a worker could scrape through; this leaves it no room at all.
    await setLimit(-(2 ** 20));
    const queue = rig.store.queue('purchase');
    const jobs = await queue.getWaitingCount();
    await rig.start(['purchase']);
    await rig.until(async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0);
    await setLimit();
    await filling;

    await rig.verify();
    trial.notes.push(`${rig.load.refusals} sends refused`, `a backlog of ${jobs} jobs drained at the limit`);
  },
};
