import type { Config } from '../runtime/config.js';
import { messageOf, OrdertallyError } from '../runtime/errors.js';
import { openSource } from './open-source.js';
import { NO_SOURCE } from './source.js';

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
