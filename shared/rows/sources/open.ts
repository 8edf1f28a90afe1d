import { messageOf, OrdertallyError } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { HttpSource } from './http.js';
import { MysqlSource } from './mysql.js';
import { PostgresSource } from './postgres.js';
import { NO_SOURCE, type RowSource } from './source.js';

/** Connects only when first used. Undefined with no ROW_SOURCE. */
export function openSource(config: Config): RowSource | undefined {
  const url = config.ROW_SOURCE;
  if (!url) return undefined;
  if (url.startsWith('postgres')) return new PostgresSource(url, config);
  if (url.startsWith('mysql')) return new MysqlSource(url, config);
  if (URL.canParse(url)) return new HttpSource(url, config.ROW_TIMEOUT);
  throw new OrdertallyError('ROW_SOURCE is not a valid URL; percent-encode any / ? or # in its password');
}

/** Throws, with the cause and no credentials, unless rows can be loaded with these settings. */
export async function checkRowSource(config: Config): Promise<void> {
  const source = openSource(config);
  if (!source) throw new OrdertallyError(NO_SOURCE);
  try {
    await source.check();
  } catch (error) {
    throw new OrdertallyError(`Cannot load rows from ${source.label}: ${messageOf(error)}`);
  } finally {
    await source.close();
  }
}
