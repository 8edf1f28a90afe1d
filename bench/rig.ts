import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createClient } from '../shared/client/index.js';
import { masters } from '../shared/runtime/redis/connection.js';
import { Store } from '../shared/runtime/redis/store.js';
import { compareRankings } from '../test/support/compare.js';
import { MAIN, spawnNode } from '../test/support/processes.js';
import { recount } from '../test/support/recount.js';
import { spawnRedis } from '../test/support/servers.js';
import { longestMs } from './figure.js';

const PLAIN_WORKER = fileURLToPath(new URL('plain-worker.ts', import.meta.url));
export const TELL_PEAK_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.log("peak",process.resourceUsage().maxRSS))';

/** Runs `work` with a new Redis, or on `servers`, and ends all that it started. */
export async function withRig(work, servers = spawnRedis()) {
  const { url, stop } = await servers;
  const store = new Store({ redisUrl: url, timeoutMs: 30_000 });
  const client = createClient({ redisUrl: url, timeoutMs: 30_000 });
  const queue = store.queue('purchase');
  const workers = [];
  const onMasters = (command) => Promise.all(masters(store.redis).map(command));

  async function start(args, env) {
    const worker = spawnNode(args, { REDIS_URL: url, ...env });
    workers.push(worker);
    await worker.printed(/"msg":"started"/);
    return worker;
  }

  const rig = {
    url,
    store,
    client,
    onMasters,
    start,
    /** `main` is the command of another build. */
    async startOurs(main = MAIN) {
      const worker = await start(['--import', TELL_PEAK_MEMORY, main, 'work', 'purchase']);
      return {
        stopForPeakBytes: async () => 1024 * Number(/peak (\d+)/.exec((await worker.stop()).stdout)[1]),
      };
    },
    startPeer: (env) => start(['--import', 'tsx', PLAIN_WORKER], env),

    async batched(events) {
      for (let from = 0; from < events.length; from += 10_000)
        await client.send(events.slice(from, from + 10_000));
    },
    async oneByOne(events) {
      for (let from = 0; from < events.length; from += 1000) {
        await queue.addBulk(events.slice(from, from + 1000).map((data) => ({ name: data.type, data })));
      }
    },
    async drained() {
      const started = performance.now();
      while ((await queue.getJobCountByTypes('waiting', 'active', 'delayed')) > 0) {
        if (performance.now() - started > 600_000)
          throw new Error('The backlog was not drained in 10 minutes');
        await sleep(10);
      }
    },
    /** Builds a backlog in the paused queue, and gives the seconds from resuming it to its end. */
    async drain(enqueue, events) {
      await queue.pause();
      await enqueue(events);
      const started = performance.now();
      await queue.resume();
      await rig.drained();
      const seconds = (performance.now() - started) / 1000;
      const [failed] = await queue.getFailed(0, 0);
      if (failed) throw new Error(`A job failed: ${failed.failedReason}`);
      return seconds;
    },

    async expectRecount(events, periods?) {
      const { differences } = await compareRankings(client, recount(events), periods);
      if (differences.length > 0) throw new Error(`Not the recount: ${JSON.stringify(differences[0])}`);
    },
    async longestCommandMs() {
      return longestMs((await onMasters((node) => node.slowlog('GET', '-1'))).flat());
    },
    info: (field) =>
      onMasters(async (node) => Number(new RegExp(`^${field}:(.*)`, 'm').exec(await node.info())[1])),
  };

  try {
    await store.use(() =>
      onMasters((node) => node.config('SET', 'slowlog-log-slower-than', 500, 'slowlog-max-len', 50_000)),
    );
    return await work(rig);
  } finally {
    await Promise.all(workers.map((worker) => worker.stop('SIGKILL')));
    await client.close();
    store.close();
    await stop();
  }
}
