import { once } from 'node:events';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import type { RedisAddress } from './redis-url.js';

export type Connection = Redis | Cluster;

/**
 * `fail-fast` rejects commands while Redis is away, so that the caller decides what to do.
 * `patient` holds them until it is back, which BullMQ's workers and subscribers need.
 */
export type Patience = 'fail-fast' | 'patient';

const retryStrategy = (attempt: number): number => Math.min(50 * attempt, 500);

export function connect(address: RedisAddress, patience: Patience, timeoutMs: number): Connection {
  const patient = patience === 'patient';
  const options: RedisOptions = {
    ...address.options,
    tls: address.tls,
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
  return connection;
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
        sentinelTLS: address.tls,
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

export function masters(connection: Connection): Redis[] {
  return connection instanceof Cluster ? connection.nodes('master') : [connection];
}
