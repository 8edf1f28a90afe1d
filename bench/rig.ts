import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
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
  let reader = client;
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
      if (main !== MAIN) {
        // Each build reads only the format that it writes.
        const other = await import(new URL('../shared/client/index.js', pathToFileURL(main)).href);
        reader = other.createClient({ redisUrl: url, timeoutMs: 30_000 });
      }
      return {
        /** On Linux: the time that its threads have run. */
        cpuSeconds: () => {
          const fields = readFileSync(`/proc/${worker.child.pid}/stat`, 'utf8').split(') ')[1].split(' ');
          return (Number(fields[11]) + Number(fields[12])) / 100;
        },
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
    async drain(enqueue, events, onStart = async () => {}) {
      await queue.pause();
      await enqueue(events);
      await onStart();
      const started = performance.now();
      await queue.resume();
      await rig.drained();
      const seconds = (performance.now() - started) / 1000;
      const [failed] = await queue.getFailed(0, 0);
      if (failed) throw new Error(`A job failed: ${failed.failedReason}`);
      return seconds;
    },

    async expectRecount(events, periods?) {
      const { differences } = await compareRankings(reader, recount(events), periods);
      if (differences.length > 0) throw new Error(`Not the recount: ${JSON.stringify(differences[0])}`);
    },
    /** Removes the queue and the slow log first. */
    async usedWithoutJobs() {
      await queue.obliterate({ force: true });
      await store.redis.slowlog('RESET');
      return (await rig.info('used_memory'))[0];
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
    await Promise.all([client.close(), reader !== client && reader.close()]);
    store.close();
    await stop();
  }
}
