import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where the private Redis keeps its program and its data. */
export function homePath(...parts: string[]): string {
  return resolve(process.env.ORDERTALLY_HOME || join(homedir(), '.ordertally'), ...parts);
}
