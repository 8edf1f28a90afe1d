import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, startRedisServer } from '../../cli/local/redis-server.js';
import { onServer, type SpawnedRedis, spawnRedis, tempFolder } from './servers.js';
import { until } from './until.js';

const NAME = 'shop';

async function spawnOneSentinel(masterPort: number) {
  const folder = tempFolder();
  const file = join(folder, 'sentinel.conf');
  const settings = [
    `monitor ${NAME} 127.0.0.1 ${masterPort} 2`,
    `down-after-milliseconds ${NAME} 2000`,
    `failover-timeout ${NAME} 4000`,
    `parallel-syncs ${NAME} 2`,
  ];
  writeFileSync(file, settings.map((line) => `sentinel ${line}\n`).join(''));
  const server = await startRedisServer(await freePort(), folder, [file, '--sentinel']);
  return {
    port: server.port,
    /** What this sentinel believes of the master, by field. */
    async belief() {
      const reply = await onServer(server.url, (redis) => redis.call('sentinel', 'master', NAME));
      const fields = reply as string[];
      return (name: string) => Number(fields[fields.indexOf(name) + 1]);
    },
    async stop() {
      await server.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A master with two replicas, watched by three sentinels. */
export async function spawnSentinel() {
  const settings = ['--repl-diskless-sync-delay', '0'];
  const first = await spawnRedis(settings);
  const nodes = [first];
  for (let n = 0; n < 2; n++) {
    nodes.push(await spawnRedis([...settings, '--replicaof', '127.0.0.1', `${first.port}`]));
  }
  const replicated = (master: SpawnedRedis) =>
    onServer(
      master.url,
      async (redis) => (await redis.info('replication')).match(/state=online/g)?.length === 2,
    );
  // A sentinel asks for the replicas at once, and then only every ten seconds.
  await until(() => replicated(first));

  const sentinels: Awaited<ReturnType<typeof spawnOneSentinel>>[] = [];
  for (let n = 0; n < 3; n++) sentinels.push(await spawnOneSentinel(first.port));

  /** The master, once the sentinels know each other and agree on it. */
  async function master() {
    const beliefs = await Promise.all(sentinels.map((sentinel) => sentinel.belief()));
    const port = beliefs[0]('port');
    const agreed = beliefs.every((field) => field('port') === port && field('num-other-sentinels') === 2);
    return agreed ? nodes.find((node) => node.port === port) : undefined;
  }
  await until(master);

  return {
    url: `redis+sentinel://${sentinels.map(({ port }) => `127.0.0.1:${port}`).join(',')}/${NAME}`,
    master,
    /** Whether both other nodes follow this one. */
    replicated,
    stop: () => Promise.all([...sentinels, ...nodes].map((server) => server.stop())),
  };
}
