import Fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { Client } from '../../shared/client/client.js';
import { fleetOptions } from '../../shared/runtime/process/config.js';
import type { Context } from '../../shared/runtime/process/context.js';
import { guardAccess } from './access/guard.js';
import { boardRoutes } from './bull-board/routes.js';
import { watchClosing } from './http/closing.js';
import { handleError, handleNotFound } from './http/errors.js';
import { readInput } from './http/input.js';
import { boundBodies } from './http/load.js';
import { describeApi } from './http/openapi.js';
import { articleRoutes } from './routes/articles.js';
import { eventRoutes } from './routes/events.js';
import { hookRoutes } from './routes/hooks.js';
import { linkRoutes } from './routes/links.js';
import { marketRoutes } from './routes/market.js';
import { metricsRoutes } from './routes/metrics.js';
import { pageRoutes } from './routes/pages.js';
import { probeRoutes } from './routes/probes.js';
import { rankingRoutes } from './routes/rankings.js';
import { rowRoutes } from './routes/rows.js';
import { sellerRoutes } from './routes/sellers.js';
import { sessionRoutes } from './routes/sessions.js';
import { shopRoutes } from './routes/shops.js';
import { storefrontRoutes } from './routes/storefront.js';
import { streamRoutes } from './routes/stream.js';
import { userRoutes } from './routes/users.js';

const GROUPS = [
  eventRoutes,
  rankingRoutes,
  marketRoutes,
  streamRoutes,
  sellerRoutes,
  linkRoutes,
  shopRoutes,
  hookRoutes,
  articleRoutes,
  userRoutes,
  sessionRoutes,
  rowRoutes,
  metricsRoutes,
  probeRoutes,
  pageRoutes,
  storefrontRoutes,
  boardRoutes,
];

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
