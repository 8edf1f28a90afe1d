import { masters } from './redis.js';
import type { Store } from './store.js';

/** Throws unless Redis takes writes: a full or read-only server still answers PING. */
export function checkWritable(store: Store): Promise<void> {
  return store.write(async () => {
    await store.redis.set(store.keyspace.internal('probe'), '1', 'EX', 60);
    if (!store.isCluster) return;
    // The probe reaches one master. The queues' master must take writes too, and every other must answer.
    await store.redis.set(`${store.keyspace.queuePrefix}:ordertally-probe`, '1', 'EX', 60);
    await Promise.all(masters(store.redis).map((node) => node.ping()));
  });
}
