import Fastify, { type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { Client } from '../../shared/client/client.js';
import type { Context } from '../../shared/runtime/context.js';
import { articleRoutes } from './articles.js';
import { handleError } from './errors.js';
import { metricsRoutes } from './metrics.js';
import { rowRoutes } from './rows.js';
import { sessionRoutes } from './sessions.js';

export async function buildApp(context: Context): Promise<FastifyInstance> {
  const { config, store, log } = context;
  const client = new Client(store, { timeZone: config.TIME_ZONE, sessionIdleMs: config.SESSION_IDLE });
  const app = Fastify({ loggerInstance: log as FastifyBaseLogger, disableRequestLogging: true });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(handleError);
  for (const routes of [articleRoutes, sessionRoutes, rowRoutes, metricsRoutes]) {
    await app.register(routes, { ...context, client });
  }
  return app;
}
