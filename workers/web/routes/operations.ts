import { z } from 'zod';
import { readMetrics } from '../../../shared/operations/metrics.js';
import { readiness } from '../../../shared/runtime/process/probes.js';
import type { Routes } from '../http/routes.js';

const tags = ['operations'];
const content = { 'text/plain': { schema: z.string() } };

const metrics = { summary: 'Prometheus metrics for the whole fleet', tags };
const health = {
  summary: 'Whether the process runs',
  tags,
  response: { 200: { description: 'It runs', content } },
};
const ready = {
  summary: 'Whether Redis takes writes',
  tags,
  response: { 200: { description: 'It does', content }, 503: { description: 'It does not', content } },
};

export const operationRoutes: Routes = async (app, { store }) => {
  app.get('/metrics', { schema: metrics }, async (_, reply) => {
    const registry = await readMetrics(store);
    return reply.type(registry.contentType).send(await registry.metrics());
  });
  app.get('/healthz', { schema: health }, async () => 'ok');
  app.get('/readyz', { schema: ready }, (_, reply) =>
    readiness(store).catch(() => {
      // Anyone may ask, so the cause and Redis's address are left to the log.
      reply.code(503);
      return 'Redis takes no writes';
    }),
  );
};
