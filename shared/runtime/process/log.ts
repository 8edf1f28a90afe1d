import { type Logger, pino } from 'pino';
import { messageOf } from '../errors.js';
import type { Config } from './config.js';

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
