import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Context } from './context.js';
import { messageOf } from './errors.js';
import { checkWritable } from './readiness.js';

/** Serves /healthz and /readyz for a process with no other HTTP server. `trouble` says why it is unhealthy. */
export async function serveProbes(
  { config, store }: Context,
  port: number,
  trouble: () => string | undefined,
): Promise<void> {
  const server = createServer(async ({ url }, response) => {
    if (url !== '/healthz' && url !== '/readyz') return void response.writeHead(404).end();
    const problem =
      trouble() ?? (url === '/readyz' ? await checkWritable(store).catch(messageOf) : undefined);
    response.writeHead(problem ? 503 : 200, { 'content-type': 'text/plain' }).end(problem ?? 'ok');
  });
  await once(server.listen(port, config.HOST), 'listening');
}
