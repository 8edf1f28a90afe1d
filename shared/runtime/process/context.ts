import { Registry } from 'prom-client';
import { Store } from '../redis/store.js';
import { type Config, storeOptions } from './config.js';
import type { Logger } from './log.js';
import { OutageWatch } from './outage-watch.js';

/** What a process hands to everything that runs in it. */
export interface Context {
  config: Config;
  store: Store;
  log: Logger;
  outage: OutageWatch;
  /** Counters and histograms registered here are added up over the fleet and served by `web`. */
  metrics: Registry;
}

export function createContext(config: Config, log: Logger): Context {
  const store = new Store(storeOptions(config));
  return { config, store, log, outage: new OutageWatch(log), metrics: new Registry() };
}

/** A running process. */
export interface Service {
  /** Takes no more work, finishes what it has, and lets go of its connections. */
  stop(): Promise<void>;
  /** Asked on each heartbeat while Redis takes writes. Gives the reason if the process should be restarted. */
  trouble?(): Promise<string | undefined>;
  /** Events handled since the start. */
  handled?(): number;
}
