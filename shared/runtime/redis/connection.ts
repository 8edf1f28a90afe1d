import { once } from 'node:events';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { messageOf } from '../errors.js';
import type { RedisAddress } from './url.js';

export type Connection = Redis | Cluster;

/**
 * `fail-fast` rejects commands while Redis is away, so that the caller decides what to do.
 * `patient` queues them until it is back, which BullMQ's workers and subscribers need.
 */
export type Patience = 'fail-fast' | 'patient';

const retryStrategy = (attempt: number): number => Math.min(50 * attempt, 500);

/**
 * Node sends no server name unless it is given one. A Cluster or a Sentinel may announce bare addresses, which
 * few certificates list, so a server is also known by the names in the URL.
 */
function tlsFor({ tls, nodes }: RedisAddress, host = ''): ConnectionOptions | undefined {
  const names = [host, ...nodes.map((node) => node.host)].filter((name) => name && !isIP(name));
  if (!tls || tls.servername || names.length === 0) return tls;
  return {
    // Node calls this on the options of the connection, and with the server name in place of its host.
    checkServerIdentity(this: ConnectionOptions | undefined, servername, certificate) {
      const fault = (name: string): Error | undefined => checkServerIdentity(name, certificate);
      return [this?.host ?? servername, ...names].every(fault) ? fault(servername) : undefined;
    },
    ...tls,
    servername: names[0],
  };
}

export function connect(address: RedisAddress, patience: Patience, timeoutMs: number): Connection {
  const patient = patience === 'patient';
  const options: RedisOptions = {
    ...address.options,
    tls: tlsFor(address),
    // With maintenance notifications on, commands fail with errors that `isOutage` does not know. With them off, the
    // server just drops the connection, which is waited out.
    maintNotifications: 'disabled',
    connectTimeout: timeoutMs,
    keepAlive: 10_000,
    // Finds a peer that hangs without closing. BullMQ blocks for up to 10 s on a patient connection.
    socketTimeout: patient ? timeoutMs + 10_000 : timeoutMs,
    maxRetriesPerRequest: patient ? null : 0,
    // A master that became a replica keeps its connections open.
    reconnectOnError: (error) => error.message.includes('READONLY'),
  };
  const connection = open(address, options, patient);
  // Failures reach callers through their commands; with no listener ioredis would print each one too.
  connection.on('error', (error: Error & { command?: { name: string } }) => {
    // After a refused SELECT, ioredis would carry on in database 0.
    if (error.command?.name === 'select' && connection instanceof Redis) connection.stream.destroy();
  });
  // BullMQ waits for jobs on a copy, and does not always listen to it.
  const duplicate = connection.duplicate.bind(connection) as (...args: unknown[]) => Redis;
  return Object.assign(connection, {
    duplicate: (...args: unknown[]) => duplicate(...args).on('error', () => {}),
  });
}

function open(address: RedisAddress, options: RedisOptions, enableOfflineQueue: boolean): Connection {
  switch (address.kind) {
    case 'standalone':
      return new Redis({ ...options, ...address.nodes[0], enableOfflineQueue, retryStrategy });
    case 'sentinel':
      return new Redis({
        ...options,
        sentinels: address.nodes,
        enableTLSForSentinelMode: address.tls !== undefined,
        sentinelTLS: tlsFor(address),
        sentinelRetryStrategy: retryStrategy,
        sentinelCommandTimeout: 2000,
        failoverDetector: true,
        enableOfflineQueue,
        retryStrategy,
      });
    case 'cluster':
      return new Cluster(address.nodes, {
        redisOptions: options,
        enableOfflineQueue,
        // When this check finds the Cluster down, ioredis never settles `connect()`, and a BullMQ worker that
        // awaits it takes no job again. Without it, commands get CLUSTERDOWN, which is waited out.
        enableReadyCheck: !enableOfflineQueue,
        clusterRetryStrategy: retryStrategy,
        slotsRefreshInterval: 5000,
        // Keeps host names, which TLS certificates are checked against.
        dnsLookup: (host, done) => done(null, host),
      }).on('+node', (node: Redis) => {
        node.options.tls = tlsFor(address, node.options.host);
      });
  }
}

/** Resolves once the connection is up; rejects with the cause if the next attempt fails. */
export async function whenReady(connection: Connection, timeoutMs: number): Promise<void> {
  if (connection.status === 'ready') return;
  if (connection.status === 'end') throw new Error('Connection is closed.');
  await once(connection, 'ready', { signal: AbortSignal.timeout(timeoutMs) }).catch((error: Error) => {
    throw error.name === 'AbortError' ? new Error(`no answer within ${timeoutMs} ms`) : error;
  });
}

const EXPLAIN_MS = 1000;

/** ioredis hides why Cluster nodes or sentinels turned it away, so this asks them. Undefined if any lets it in. */
export async function explainRefusal(address: RedisAddress): Promise<Error | undefined> {
  if (address.kind === 'standalone') return undefined;
  const { sentinelUsername: username, sentinelPassword: password, family } = address.options;
  const options = address.kind === 'sentinel' ? { username, password, family } : address.options;
  const attempts = address.nodes.map(async (node) => {
    const nodes = [node, ...address.nodes];
    const connection = connect({ ...address, kind: 'standalone', nodes, options }, 'fail-fast', EXPLAIN_MS);
    await whenReady(connection, EXPLAIN_MS).finally(() => connection.disconnect());
  });
  return Promise.any(attempts).then(
    () => undefined,
    ({ errors }: AggregateError) => new Error([...new Set(errors.map(messageOf))].join('; ')),
  );
}

export function masters(connection: Connection): Redis[] {
  return connection instanceof Cluster ? connection.nodes('master') : [connection];
}
