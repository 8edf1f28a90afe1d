import { type Logger, pino } from 'pino';
import { Registry } from 'prom-client';
import { messageOf } from '../errors.js';
import { OutageWatch } from '../redis/outage.js';
import { Store } from '../redis/store.js';
import { type Config, storeOptions } from './config.js';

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

export type { Logger };

/** Readable on a terminal, JSON elsewhere. */
export async function createLogger(name: string, config: Config): Promise<Logger> {
  const options = {
    name,
    level: config.LOG_LEVEL,
    serializers: {
      // Only these: ioredis hangs the failed command's arguments on its errors, tokens and passwords included.
      err: (error: unknown) => ({ message: messageOf(error), stack: (error as Error | undefined)?.stack }),
    },
  };
  const format = config.LOG_FORMAT ?? (process.stdout.isTTY ? 'pretty' : 'json');
  if (format === 'json') return pino(options);
  const { default: pretty } = await import('pino-pretty');
  return pino(options, pretty({ sync: true, singleLine: true, ignore: 'hostname' }));
}

const QUIET_MS = 60_000;

/** Gives a function that says yes at most once a minute, for logging a fault that keeps coming. */
export function throttle(): () => boolean {
  let last = Number.NEGATIVE_INFINITY;
  return () => {
    if (performance.now() - last < QUIET_MS) return false;
    last = performance.now();
    return true;
  };
}
