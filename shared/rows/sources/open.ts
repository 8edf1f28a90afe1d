import { messageOf, OrdertallyError } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { httpSource } from './http.js';
import { NO_SOURCE, type RowSource } from './source.js';

/** Connects only when first used. Undefined with no ROW_SOURCE. */
export async function openSource(config: Config): Promise<RowSource | undefined> {
  const url = config.ROW_SOURCE;
  if (!url) return undefined;
  if (!/^(postgres|mysql)/.test(url)) return httpSource(url, config.ROW_TIMEOUT);
  // The database drivers take 5 MB, so they are loaded only for a database.
  const { sqlSource } = await import('./sql.js');
  return sqlSource(url, config);
}

/** Throws, with the cause and no credentials, unless rows can be loaded with these settings. */
export async function checkRowSource(config: Config): Promise<void> {
  const source = await openSource(config);
  if (!source) throw new OrdertallyError(NO_SOURCE);
  try {
    await source.check();
  } catch (error) {
    throw new OrdertallyError(`Cannot load rows from ${source.label}: ${messageOf(error)}`);
  } finally {
    await source.close();
  }
}
