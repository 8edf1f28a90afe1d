import type { Store, StoreOptions } from '../runtime/redis/store.js';
import type { Producer } from './producer.js';

export type Id = string | number;

export interface ClientOptions extends StoreOptions {
  /** The fleet's `TIME_ZONE`. Default UTC. */
  timeZone?: string;
  /** The fleet's `SESSION_IDLE`, for the direct session calls. Default 30 days. */
  sessionIdleMs?: number;
  /** The fleet's `SECRET_KEY`, for `shops.connect`. */
  secretKey?: string | undefined;
  /** The fleet's `PUBLIC_SELLERS`, for `seller`. */
  publicSellers?: boolean;
}

/** What the client shares with its groups of calls. */
export interface Link {
  store: Store;
  producer: Producer;
  options: Omit<ClientOptions, keyof StoreOptions>;
  /** Runs a read once connected to a store in the right format; an outage becomes an `UnavailableError`. */
  read<T>(work: () => Promise<T>): Promise<T>;
  /** The same for a write, which also waits for the required replicas. */
  write<T>(work: () => Promise<T>): Promise<T>;
}
