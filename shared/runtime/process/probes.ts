import { once } from 'node:events';
import { createServer } from 'node:http';
import { messageOf } from '../errors.js';
import { masters } from '../redis/connection.js';
import { readLoss } from '../redis/loss.js';
import type { Store } from '../redis/store.js';
import type { Context } from './context.js';

/** Throws unless Redis takes writes: a full or read-only server still answers PING. */
export function checkWritable(store: Store): Promise<void> {
  return store.write(async () => {
    await store.redis.set(store.keyspace.internal('probe'), '1', 'EX', 60);
    if (!store.isCluster) return;
    // The probe reaches one master. The queues' master must take writes too, and every other must answer.
    await store.redis.set(`${store.keyspace.queuePrefix}:ordertally-probe`, '1', 'EX', 60);
    await Promise.all(masters(store.redis).map((node) => node.ping()));
  });
}

/** What /readyz says; throws if not ready. After a loss the fleet stays ready, to take the events sent again. */
export async function readiness(store: Store): Promise<string> {
  await checkWritable(store);
  const lost = (await store.use(() => readLoss(store))) !== null;
  return lost ? 'ready, but Redis lost data: run `ordertally doctor`' : 'ok';
}

/** Serves /healthz and /readyz for a process with no other HTTP server. `trouble` says why it is unhealthy. */
export async function serveProbes(
  { config, store }: Context,
  port: number,
  trouble: () => string | undefined,
): Promise<void> {
  const server = createServer(async ({ url }, response) => {
    if (url !== '/healthz' && url !== '/readyz') return void response.writeHead(404).end();
    const answer = (status: number, text: string): void =>
      void response.writeHead(status, { 'content-type': 'text/plain' }).end(text);
    const problem = trouble();
    if (problem) return answer(503, problem);
    try {
      answer(200, url === '/readyz' ? await readiness(store) : 'ok');
    } catch (error) {
      answer(503, messageOf(error));
    }
  });
  await once(server.listen(port, config.HOST), 'listening');
}
