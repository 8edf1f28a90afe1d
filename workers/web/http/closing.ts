import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';

/** Enough for a request under way to hear from Redis, or give up on it. */
const GRACE_MS = 6000;

/** Gives a signal that aborts when the app starts to close, and sees that no connection outstays that. */
export function watchClosing(app: FastifyInstance): AbortSignal {
  const closing = new AbortController();
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });

  app.addHook('preClose', async () => {
    closing.abort();
    // Browsers open connections in advance, and Node does not count those as idle.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    setTimeout(() => app.server.closeAllConnections(), GRACE_MS).unref();
  });
  app.addHook('onSend', (_, reply, payload, done) => {
    if (closing.signal.aborted) reply.header('connection', 'close');
    done(null, payload);
  });
  return closing.signal;
}
