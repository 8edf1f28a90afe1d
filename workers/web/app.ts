import type { Socket } from 'node:net';
import Fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { Client } from '../../shared/client/client.js';
import { fleetOptions } from '../../shared/runtime/process/config.js';
import type { Context } from '../../shared/runtime/process/context.js';
import { guardAccess } from './access/guard.js';
import { bullBoardRoutes } from './bull-board/routes.js';
import { handleError, handleNotFound } from './http/errors.js';
import { readInput } from './http/input.js';
import { limitBodies } from './http/load.js';
import { describeApi } from './http/openapi.js';
import { articleRoutes } from './routes/articles.js';
import { eventRoutes } from './routes/events.js';
import { hookRoutes } from './routes/hooks.js';
import { operationRoutes } from './routes/operations.js';
import { pageRoutes } from './routes/pages.js';
import { rankingRoutes } from './routes/rankings.js';
import { rowRoutes } from './routes/rows.js';
import { sellerRoutes } from './routes/sellers.js';
import { sessionRoutes } from './routes/sessions.js';
import { shopRoutes } from './routes/shops.js';
import { storefrontRoutes } from './routes/storefront.js';
import { streamRoutes } from './routes/stream.js';
import { userRoutes } from './routes/users.js';

/** In the order in which /docs lists them. */
const GROUPS = [
  eventRoutes,
  rankingRoutes,
  streamRoutes,
  sellerRoutes,
  pageRoutes,
  shopRoutes,
  hookRoutes,
  articleRoutes,
  userRoutes,
  sessionRoutes,
  rowRoutes,
  operationRoutes,
  storefrontRoutes,
  bullBoardRoutes,
];

/** Enough for a request under way to hear from Redis, or give up on it. */
const GRACE_MS = 6000;

/** Ends every connection soon after the app starts to close, and gives a signal that aborts at that start. */
function watchClosing(app: FastifyInstance): AbortSignal {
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

export async function buildApp(context: Context): Promise<FastifyInstance> {
  const { config, store, log } = context;
  const client = new Client(store, fleetOptions(config));
  const app = Fastify({
    loggerInstance: log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    requestTimeout: 120_000,
    // Node's limit on the request's head comes first, so an id that is too long gets its schema's message.
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: handleError,
  });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(handleError);
  app.setNotFoundHandler(handleNotFound);
  guardAccess(app, config);
  limitBodies(app);
  readInput(app);
  const closing = watchClosing(app);

  await describeApi(app, config.TIME_ZONE);
  for (const routes of GROUPS) await app.register(routes, { ...context, client, closing });
  return app;
}
