import type { Config } from '../runtime/config.js';
import { OrdertallyError } from '../runtime/errors.js';
import { HttpSource } from './http-source.js';
import { PostgresSource } from './postgres-source.js';
import type { RowSource } from './source.js';

/** Connects only when first used. Undefined with no ROW_SOURCE. */
export function openSource(config: Config): RowSource | undefined {
  const url = config.ROW_SOURCE;
  if (!url) return undefined;
  if (url.startsWith('postgres')) return new PostgresSource(url, config);
  if (URL.canParse(url)) return new HttpSource(url, config.ROW_TIMEOUT);
  throw new OrdertallyError('ROW_SOURCE is not a valid URL; percent-encode any / ? or # in its password');
}
