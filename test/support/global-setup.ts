import { rmSync } from 'node:fs';
import { spawnCluster, spawnRedis, tempFolder } from './servers.js';

/** A container if there is Docker, unless REDIS_SERVER chooses the server. */
async function startStandalone() {
  if (process.env.REDIS_SERVER) return spawnRedis();
  const { GenericContainer, getContainerRuntimeClient } = await import('testcontainers');
  const hasDocker = await getContainerRuntimeClient().then(Boolean, () => false);
  if (!hasDocker) return spawnRedis();
  const container = await new GenericContainer('redis:7-alpine').withExposedPorts(6379).start();
  return {
    url: `redis://${container.getHost()}:${container.getMappedPort(6379)}`,
    stop: () => container.stop(),
  };
}

/** One standalone Redis and one Cluster for all tests, which keep apart by their key prefixes. */
export default async function setup({ provide }) {
  const [standalone, cluster] = await Promise.all([startStandalone(), spawnCluster()]);
  provide('standalone', standalone.url);
  provide('cluster', cluster.url);
  // Inherited by the tests and the processes that they spawn.
  const rollups = tempFolder();
  process.env.ROLLUP_DIR = rollups;
  return async () => {
    rmSync(rollups, { recursive: true, force: true });
    await Promise.all([standalone.stop(), cluster.stop()]);
  };
}
