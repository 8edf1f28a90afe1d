import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { QUEUE_NAMES } from '../../../shared/queues.js';
import { spawnNode } from '../../support/processes.js';
import { spawnRedis } from '../../support/servers.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';
import { workload } from '../workload.js';

const WORKER = fileURLToPath(new URL('../soak-worker.ts', import.meta.url));
const DAY_MS = 86_400_000;
/** With nothing forgotten, the last third of the run would add a third of Redis's growth. */
const MOST_LATE_GROWTH = 0.1;
const MOST_HEAP_GROWTH = 2 * 2 ** 20;

const megabytes = (bytes: number) => (bytes / 2 ** 20).toFixed(1);
/** Connections' buffers come and go, so a level is the mean of ten days. */
const level = (samples: number[], end: number) => samples.slice(end - 10, end).reduce((a, b) => a + b) / 10;

export const soak: Scenario = {
  name: 'soak',
  async run(trial) {
    const [days, perDay, retention] = trial.size([60, 2000, 7], [240, 2500, 30]);
    const { url } = trial.own(await spawnRedis());
    const rig = new Rig(trial, url);
    const env = {
      REDIS_URL: url,
      RETENTION: `${2 * retention}d`,
      SESSION_IDLE: `${retention}d`,
    };
    const stdio = ['ignore', 'pipe', 'pipe', 'ipc'];
    const worker = spawnNode(['--expose-gc', '--import', 'tsx', WORKER], env, { stdio });
    trial.own({ stop: () => worker.stop('SIGKILL') });
    await worker.printed(/started/);

    const [redisBytes, heapBytes]: number[][] = [[], []];
    const start = Date.now() - days * DAY_MS;
    for (let day = 0; day < days; day++) {
      trial.say(`day ${day + 1} of ${days}`);
      const now = start + day * DAY_MS;
      worker.child.send(now);
      const [heap] = await once(worker.child, 'message', { signal: AbortSignal.timeout(60_000) });
      heapBytes.push(heap);
      // A queue keeps up to 1 MB of completed jobs, which the short form would be filling to its very end.
      if (trial.options.short)
        for (const name of QUEUE_NAMES) await rig.store.queue(name).clean(0, 0, 'completed');
      const info = await rig.store.use(() => rig.store.redis.info('memory'));
      redisBytes.push(Number(/used_memory:(\d+)/.exec(info)[1]));

      // Articles and people are kept for good, and voter records expire on Redis's own clock.
      const events = Array.from({ length: perDay }, workload(trial.random, 10, now, day * 100_000));
      const sent = events.filter((event) => event.sellerId || event.token);
      await (await rig.client.send([...sent, { type: 'session.cleanup' }])).wait(60_000);
      rig.load.acknowledged.push(...sent.filter((event) => event.sellerId));
    }

    const [redis, heap] = [redisBytes, heapBytes].map((bytes) => [
      level(bytes, (2 * days) / 3),
      level(bytes, days),
    ]);
    const lateGrowth = (redis[1] - redis[0]) / (redis[1] - redisBytes[0]);
    trial.require(lateGrowth < MOST_LATE_GROWTH, 'Redis memory is still growing');
    trial.require(heap[1] - heap[0] < MOST_HEAP_GROWTH, 'worker memory is still growing');
    // Old days have been dropped; the all-time rankings must not have noticed.
    trial.problems.push(...(await rig.compare(['all'])));
    trial.notes.push(
      `days ${(2 * days) / 3} and ${days}: Redis ${redis.map(megabytes).join(' and ')} MB`,
      `worker heap ${heap.map(megabytes).join(' and ')} MB`,
    );
  },
};
