import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, startRedisServer } from '../../cli/local/redis-server.js';
import { until } from './until.js';

export const tempFolder = () => mkdtempSync(join(tmpdir(), 'ordertally-'));

/** A throwaway Redis on loopback, with no persistence unless `settings` ask for it. */
export async function spawnRedis(settings: string[] = [], wantedPort = 0) {
  const [port, folder] = [await freePort(wantedPort), tempFolder()];
  const start = () => startRedisServer(port, folder, ['--save', '', ...settings]);
  let server = await start();
  return {
    url: server.url,
    port,
    folder,
    pid: () => server.child.pid as number,
    /** Ends the server and keeps its files, so that `restart` can bring it back. */
    kill: (signal: NodeJS.Signals = 'SIGKILL') => server.stop(signal),
    async restart() {
      server = await start();
    },
    async stop() {
      await server.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export type SpawnedRedis = Awaited<ReturnType<typeof spawnRedis>>;

/** Runs some commands on one server over a connection of their own. */
export async function onServer<T>(url: string, work: (redis: Redis) => Promise<T>) {
  const redis = new Redis(url, { maxRetriesPerRequest: 1 }).on('error', () => {});
  try {
    return await work(redis);
  } finally {
    redis.disconnect();
  }
}

/** A node also listens 10,000 above its port. */
async function clusterPort() {
  for (;;) {
    const port = randomInt(11_000, 21_000);
    if ((await freePort(port)) === port && (await freePort(port + 10_000)) === port + 10_000) return port;
  }
}

/** A Cluster of three masters, each with `replicas` replicas. `nodes` lists the masters first. */
export async function spawnCluster({ replicas = 0, settings = [] as string[] } = {}) {
  const nodes: SpawnedRedis[] = [];
  for (let n = 0; n < 3 * (1 + replicas); n++) {
    nodes.push(await spawnRedis(['--cluster-enabled', 'yes', ...settings], await clusterPort()));
  }
  for (const [n, node] of nodes.entries()) {
    await onServer(node.url, async (redis) => {
      const firstSlot = (master: number) => Math.ceil((master * 16384) / 3);
      if (n < 3) await redis.call('cluster', 'addslotsrange', firstSlot(n), firstSlot(n + 1) - 1);
      await redis.call('cluster', 'set-config-epoch', n + 1);
    });
  }
  // Every pair meets, as nodes take seconds to hear of each other by gossip.
  for (const [n, node] of nodes.entries()) {
    await onServer(node.url, (redis) =>
      Promise.all(nodes.slice(n + 1).map(({ port }) => redis.call('cluster', 'meet', '127.0.0.1', port))),
    );
  }
  for (const [n, node] of nodes.entries()) {
    const master = await onServer(nodes[n % 3].url, (redis) => redis.call('cluster', 'myid'));
    await onServer(node.url, async (redis) => {
      await until(async () => `${await redis.call('cluster', 'info')}`.includes('cluster_state:ok'));
      if (n < 3) return;
      await redis.call('cluster', 'replicate', `${master}`);
      await until(async () => (await redis.info('replication')).includes('master_link_status:up'));
    });
  }
  return {
    url: `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`).join(',')}`,
    nodes,
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}
