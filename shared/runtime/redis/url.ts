import type { ConnectionOptions } from 'node:tls';
import type { RedisOptions } from 'ioredis';
import { OrdertallyError } from '../errors.js';

export interface RedisAddress {
  kind: 'standalone' | 'sentinel' | 'cluster';
  nodes: { host: string; port: number }[];
  options: Pick<
    RedisOptions,
    'username' | 'password' | 'db' | 'family' | 'name' | 'sentinelUsername' | 'sentinelPassword'
  >;
  tls: ConnectionOptions | undefined;
  /** The address without its credentials, for logs and messages. */
  label: string;
}

// URL itself refuses a list of hosts, so the list is cut out and each host is parsed alone.
const SHAPE = /^(rediss?)(?:\+(sentinel|cluster))?:\/\/([^/?#]*@)?([^/?#@]+)([^#@]*)$/;
const FORMS =
  'redis://[user:password@]host[:port][/db], redis+sentinel://host:port,host:port/master-name[/db] or ' +
  'redis+cluster://host:port,host:port (rediss for TLS; percent-encode special characters in a password)';

const invalid = (): OrdertallyError => new OrdertallyError(`The Redis URL must look like ${FORMS}`);

/** ioredis reads any query key as an option, so ignoring one could put the fleet and a producer in different places. */
function checkQuery(query: URLSearchParams, db: number): void {
  for (const [key, value] of query) {
    if (key === 'db') {
      if (value !== `${db}`)
        throw new OrdertallyError('The Redis URL must give its database as a path, such as /3, not as ?db=');
    } else if (key === 'family') {
      if (!/^[046]$/.test(value)) throw new OrdertallyError('In the Redis URL, family must be 0, 4 or 6');
    } else if (key !== 'sentinelUsername' && key !== 'sentinelPassword') {
      throw new OrdertallyError(
        `The Redis URL takes no ?${key}=, only family, sentinelUsername and sentinelPassword`,
      );
    }
  }
}

export function parseRedisUrl(text: string, cluster = false, tls?: ConnectionOptions): RedisAddress {
  const [, scheme, form, credentials = '', hosts = '', rest = ''] = SHAPE.exec(text.trim()) ?? [];
  const urls = hosts.split(',').map((host) => URL.parse(`${scheme}://${credentials}${host}${rest}`));
  const [first] = urls;
  if (!scheme || !first || !urls.every((url) => url !== null)) throw invalid();

  const kind = (form ?? (cluster ? 'cluster' : 'standalone')) as RedisAddress['kind'];
  const path = first.pathname.split('/').filter(Boolean);
  const name = kind === 'sentinel' ? path.shift() : undefined;
  const db = Number(path.shift() ?? 0);
  if (kind === 'sentinel' ? !name : kind === 'standalone' && urls.length > 1) throw invalid();
  if (!Number.isInteger(db) || path.length > 0) throw invalid();
  if (kind === 'cluster' && db !== 0) throw new OrdertallyError('Redis Cluster has only database 0');
  if (kind === 'sentinel' && cluster) throw new OrdertallyError('A Sentinel URL cannot name a Cluster');
  checkQuery(first.searchParams, db);

  return {
    kind,
    nodes: urls.map((url) => ({
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: Number(url.port || (kind === 'sentinel' ? 26379 : 6379)),
    })),
    options: {
      username: decode(first.username),
      password: decode(first.password),
      db,
      family: Number(first.searchParams.get('family') ?? 0),
      name: name && decode(name),
      sentinelUsername: first.searchParams.get('sentinelUsername') ?? undefined,
      sentinelPassword: first.searchParams.get('sentinelPassword') ?? undefined,
    },
    tls: scheme === 'rediss' ? (tls ?? {}) : undefined,
    label: `${scheme}${form ? `+${form}` : ''}://${hosts}${first.pathname}`,
  };
}

function decode(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    throw invalid();
  }
}
