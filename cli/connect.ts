import { Client } from '../shared/client/client.js';
import { OrdertallyError } from '../shared/runtime/errors.js';
import { type Config, fleetOptions, loadConfig, storeOptions } from '../shared/runtime/process/config.js';
import { checkFormat } from '../shared/runtime/redis/format.js';
import { Store } from '../shared/runtime/redis/store.js';
import { environment } from './local/private-redis.js';

/** The environment's settings; with no REDIS_URL, for the private Redis of a running `up`. */
export async function findConfig(): Promise<Config> {
  const variables = await environment();
  if (!variables.REDIS_URL)
    throw new OrdertallyError('No Redis to use: start `ordertally up`, or set REDIS_URL');
  return loadConfig(variables);
}

/** The environment's settings, for work that needs no Redis. */
export const offlineConfig = (): Config =>
  loadConfig({ ...process.env, REDIS_URL: process.env.REDIS_URL || 'redis://127.0.0.1' });

export interface Connected {
  config: Config;
  store: Store;
  client: Client;
}

/** Runs a command's work with a client, and disconnects. */
export async function connected<T>(work: (connection: Connected) => Promise<T>): Promise<T> {
  const config = await findConfig();
  const store = new Store(storeOptions(config));
  const client = new Client(store, fleetOptions(config));
  try {
    return await work({ config, store, client });
  } finally {
    await client.close();
  }
}

/** Runs a command's work on the store. The format is checked first: under the wrong key names all queues look empty. */
export function withStore<T>(work: (store: Store) => Promise<T>): Promise<T> {
  return connected(async ({ store }) => {
    await store.use(() => checkFormat(store, false));
    return work(store);
  });
}
