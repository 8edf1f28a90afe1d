import { type Logger, pino } from 'pino';
import type { Config } from './config.js';
import { messageOf } from './errors.js';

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
