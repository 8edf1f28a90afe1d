import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { inject, onTestFinished } from 'vitest';
import { createClient } from '../../shared/client/index.js';
import { consume } from '../../shared/runtime/jobs/runner.js';
import { fleetOptions, loadConfig, storeOptions } from '../../shared/runtime/process/config.js';
import { createContext } from '../../shared/runtime/process/context.js';
import { masters } from '../../shared/runtime/redis/connection.js';
import { onServer } from './servers.js';

export const TARGETS = ['standalone', 'cluster'];

/** A scan passes every key of the server, so what is left behind would slow down all later tests. */
function removeKeys({ REDIS_URL, KEY_PREFIX }) {
  const nodes = REDIS_URL.split('//')[1].split(',');
  const clear = async (redis) => {
    const keys = await redis.keysBuffer(`${KEY_PREFIX}*`);
    await redis.pipeline(keys.map((key) => ['unlink', key])).exec();
  };
  return Promise.all(nodes.map((node) => onServer(`redis://${node}`, clear)));
}

/**
 * A private installation for the running test, on the shared Redis or Cluster unless `settings` name another.
 * Everything it opens is closed when the test ends.
 */
export async function testFleet(target = 'standalone', settings = {}) {
  const folder = join(tmpdir(), `ordertally-${randomUUID()}`);
  const env = {
    REDIS_URL: inject(target),
    KEY_PREFIX: `t${randomUUID().slice(0, 8)}:`,
    SECRET_KEY: 'k'.repeat(32),
    ROLLUP_DIR: folder,
    ...settings,
  };
  const config = loadConfig(env);
  const logs = [];
  const context = createContext(
    config,
    pino({ level: 'debug' }, { write: (line) => logs.push(JSON.parse(line)) }),
  );
  const { store } = context;
  const client = createClient({ ...storeOptions(config), ...fleetOptions(config) });
  const services = [];
  onTestFinished(async () => {
    await Promise.all(services.map((service) => service.stop()));
    await client.close();
    store.close();
    if (env.REDIS_URL === inject(target) && !('KEY_PREFIX' in settings)) await removeKeys(env);
    rmSync(folder, { recursive: true, force: true });
  });
  await store.use(async () => {});

  let starting: Promise<unknown>;
  const rollup = () =>
    (starting ??= import('../../shared/analytics/rollup.js').then(async ({ startRollup }) => {
      services.push(await startRollup(context));
      return services.at(-1);
    }));
  // Most tests need no rollup, so one starts with a seller's first read that does.
  for (const name of ['top', 'movers', 'ranks', 'product', 'products', 'together', 'summary', 'attributes']) {
    const read = client[name].bind(client);
    client[name] = (...args) =>
      read(...args).catch((error) => {
        if (!error.message.includes('needs a rollup')) throw error;
        return rollup().then(() => read(...args));
      });
  }

  return {
    /** For real processes. */
    env,
    prefix: config.KEY_PREFIX,
    context,
    store,
    redis: store.redis,
    client,
    logs,
    /** Starts a rollup in this process, unless one has been. */
    rollup,
    /** Starts a worker in this process. */
    work(jobs) {
      const metrics = new Registry();
      const service = consume(jobs, { ...context, metrics });
      services.push(service);
      return Object.assign(service, { metrics });
    },
    /** Sends events and waits for them; gives those that were rejected. */
    async apply(events) {
      const { rejected, pending } = await (await client.send(events)).wait();
      if (pending.length > 0) throw new Error(`Events ${pending} were not applied in time`);
      return rejected;
    },
    /** The installation's keys outside its queues, without the prefix. */
    async keys() {
      const all = await Promise.all(masters(store.redis).map((node) => node.keys(`${config.KEY_PREFIX}*`)));
      const own = all.flat().filter((key) => !key.startsWith(store.keyspace.queuePrefix));
      return own.map((key) => key.slice(config.KEY_PREFIX.length)).sort();
    },
  };
}
