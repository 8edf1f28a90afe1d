import { GenericContainer, getContainerRuntimeClient } from 'testcontainers';
import { spawnCluster, spawnRedis } from './servers.js';

async function startStandalone() {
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
  const standalone = await startStandalone();
  const cluster = await spawnCluster();
  provide('standalone', standalone.url);
  provide('cluster', cluster.url);
  return async () => {
    await Promise.all([standalone.stop(), cluster.stop()]);
  };
}
