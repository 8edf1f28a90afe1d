import { adopt } from '../shared/client/prepare.js';
import { Producer } from '../shared/client/producer.js';
import type { Event } from '../shared/queues.js';
import { consume } from '../shared/runtime/jobs/runner.js';
import { storeOptions } from '../shared/runtime/process/config.js';
import type { Start } from '../shared/runtime/process/process.js';
import { Store } from '../shared/runtime/redis/store.js';
import { shopJobs } from '../shared/shops/jobs.js';

export const start: Start = async (context) => {
  // The database drivers take 5 MB, so they are loaded only if they are needed.
  const database = context.config.ORDER_SOURCE
    ? await import('../shared/shops/database/source.js')
    : undefined;
  const source = database && new database.DatabaseSource(context.config);
  // A history adds work, so it goes through a store that heeds maxmemory, and waits while Redis is full.
  const store = new Store(storeOptions(context.config));
  const producer = new Producer(store, async () => context.store.gate?.());
  const jobs = shopJobs((events) => producer.enqueue((events as Event[]).map(adopt)), source);
  const service = consume(jobs, context);
  const stop = service.stop.bind(service);
  return Object.assign(service, { stop: () => stop().then(() => store.close()) });
};
