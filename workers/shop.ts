import { adopt } from '../shared/client/prepare.js';
import { Producer } from '../shared/client/producer.js';
import type { Event } from '../shared/queues.js';
import { consume } from '../shared/runtime/jobs/runner.js';
import { storeOptions } from '../shared/runtime/process/config.js';
import type { Start } from '../shared/runtime/process/process.js';
import { Store } from '../shared/runtime/redis/store.js';
import { shopJobs } from '../shared/shops/jobs.js';

export const start: Start = (context) => {
  // A history adds work, so it goes through a store that heeds maxmemory, and waits while Redis is full.
  const store = new Store(storeOptions(context.config));
  const producer = new Producer(store, async () => context.store.gate?.());
  const service = consume(
    shopJobs((events) => producer.enqueue((events as Event[]).map(adopt))),
    context,
  );
  const stop = service.stop.bind(service);
  return Object.assign(service, { stop: () => stop().then(() => store.close()) });
};
