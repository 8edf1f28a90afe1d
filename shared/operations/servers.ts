import type { Redis } from 'ioredis';
import { masters } from '../runtime/redis/connection.js';
import type { Store } from '../runtime/redis/store.js';

/** One master, with the fields of its INFO. Hosted Redis services leave some out. */
export interface Server {
  node: Redis;
  info: Record<string, string | undefined>;
}

export function readServers(store: Store): Promise<Server[]> {
  return Promise.all(
    masters(store.redis).map(async (node) => {
      const fields = (await node.info()).matchAll(/^(\w+):(.*)/gm);
      return { node, info: Object.fromEntries([...fields].map(([, name, value]) => [name, value])) };
    }),
  );
}

/** How much of `maxmemory` is used, if there is a limit. Buffers that Redis does not count are left out. */
export function memoryShare({ info }: Server): number | undefined {
  const limit = Number(info.maxmemory ?? 0);
  if (limit === 0) return undefined;
  return (Number(info.used_memory) - Number(info.mem_not_counted_for_evict ?? 0)) / limit;
}
