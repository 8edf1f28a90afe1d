import Fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { Client } from '../../shared/client/client.js';
import type { Context } from '../../shared/runtime/context.js';
import { guardAccess } from './access/guard.js';
import { articleRoutes } from './articles.js';
import { boardRoutes } from './board/routes.js';
import { watchClosing } from './closing.js';
import { handleError, handleNotFound } from './errors.js';
import { eventRoutes } from './events.js';
import { readInput } from './input.js';
import { linkRoutes } from './links.js';
import { boundBodies } from './load.js';
import { metricsRoutes } from './metrics.js';
import { describeApi } from './openapi.js';
import { pageRoutes } from './pages.js';
import { probeRoutes } from './probes.js';
import { rankingRoutes } from './rankings.js';
import { rowRoutes } from './rows.js';
import { sellerRoutes } from './sellers.js';
import { sessionRoutes } from './sessions.js';
import { streamRoutes } from './stream.js';

const GROUPS = [
  eventRoutes,
  rankingRoutes,
  streamRoutes,
  sellerRoutes,
  linkRoutes,
  articleRoutes,
  sessionRoutes,
  rowRoutes,
  metricsRoutes,
  probeRoutes,
  pageRoutes,
  boardRoutes,
];

export async function buildApp(context: Context): Promise<FastifyInstance> {
  const { config, store, log } = context;
  const client = new Client(store, { timeZone: config.TIME_ZONE, sessionIdleMs: config.SESSION_IDLE });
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
  // No credential is asked for here, so a body must not be read and take up room.
  app.addHook('onRequest', (request, reply, proceed) =>
    request.is404 ? handleNotFound(request, reply) : proceed(),
  );
  boundBodies(app);
  readInput(app);
  const closing = watchClosing(app);

  await describeApi(app, config.TIME_ZONE);
  for (const routes of GROUPS) await app.register(routes, { ...context, client, closing });
  return app;
}
