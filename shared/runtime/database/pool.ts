import { OrdertallyError } from '../errors.js';

export interface PoolLimits {
  /** The name of the setting that holds the URL, for errors. */
  setting: string;
  connections: number;
  /** For connecting. */
  timeoutMs: number;
}

/** Whether a query's error is the server giving up, may come from a single id or row, or neither. */
export type QueryFault = 'timeout' | 'one row' | undefined;

/** Part of such a password would be taken for the host, and shown in errors. */
export function checkUrl(setting: string, url: string): void {
  // PostgreSQL's URL may have no host, as in postgres://user@/db?host=/run/postgresql.
  if (!URL.canParse(url.replace('@/', '@host/')) || /^\w+:\/\/[^/?#]*[/?#][^=]*@/.test(url))
    throw new OrdertallyError(`${setting} is not a valid URL; percent-encode any / ? or # in its password`);
}
