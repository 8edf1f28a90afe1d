import { z } from 'zod';
import { readiness } from '../../../shared/runtime/process/probes.js';
import type { Routes } from '../http/routes.js';

const tags = ['operations'];
const text = (description: string): object => ({
  description,
  content: { 'text/plain': { schema: z.string() } },
});

export const probeRoutes: Routes = async (app, { store }) => {
  app.get(
    '/healthz',
    { schema: { summary: 'Whether the process runs', tags, response: { 200: text('It runs') } } },
    async () => 'ok',
  );

  app.get(
    '/readyz',
    {
      schema: {
        summary: 'Whether Redis takes writes',
        tags,
        response: { 200: text('It does'), 503: text('It does not') },
      },
    },
    // Anyone may ask, so the cause and Redis's address are left to the log.
    (_, reply) =>
      readiness(store).then(
        (text) => reply.send(text),
        () => reply.code(503).send('Redis takes no writes'),
      ),
  );
};
