import { readMetrics } from '../../../shared/operations/metrics.js';
import type { Routes } from '../http/routes.js';

export const metricsRoutes: Routes = async (app, { store }) => {
  const schema = { summary: 'Prometheus metrics for the whole fleet', tags: ['operations'] };
  app.get('/metrics', { schema }, async (_request, reply) => {
    const registry = await readMetrics(store);
    return reply.type(registry.contentType).send(await registry.metrics());
  });
};
