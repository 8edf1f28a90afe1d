import type { Redis } from 'ioredis';
import { masters } from './connection.js';
import type { Store } from './store.js';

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

export interface Memory {
  usedBytes: number;
  /** `maxmemory`, or without one the machine's memory. 0 if the server tells neither. */
  limitBytes: number;
  /** How much of the limit is used; 0 if that is unknown. */
  share: number;
}

/** Buffers that Redis does not count against `maxmemory` are left out. */
export function memoryOf({ info }: Server): Memory {
  const usedBytes = Number(info.used_memory ?? 0) - Number(info.mem_not_counted_for_evict ?? 0);
  const limitBytes = Number(info.maxmemory) || Number(info.total_system_memory ?? 0);
  return { usedBytes, limitBytes, share: limitBytes && usedBytes / limitBytes };
}

/** The server's eviction policy, if it has one and a limit at which to apply it. */
export function evictionOf({ info }: Server): string | undefined {
  return info.maxmemory === '0' || info.maxmemory_policy === 'noeviction' ? undefined : info.maxmemory_policy;
}
