import { messageOf, OrdertallyError } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { httpSource } from './http.js';
import { NO_SOURCE, type RowSource } from './source.js';
import { sqlSource } from './sql.js';

/** Connects only when first used. Undefined with no ROW_SOURCE. */
export function openSource(config: Config): RowSource | undefined {
  const url = config.ROW_SOURCE;
  if (!url) return undefined;
  return /^(postgres|mysql)/.test(url) ? sqlSource(url, config) : httpSource(url, config.ROW_TIMEOUT);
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
