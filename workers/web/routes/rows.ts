import { z } from 'zod';
import { id } from '../../../shared/runtime/events/fields.js';
import { notFound, type Routes } from '../http/routes.js';

export const rowRoutes: Routes = async (app, { client: { rows } }) => {
  const schema = {
    summary: 'A cached row',
    tags: ['rows'],
    params: z.object({ id }),
    response: { 200: z.unknown().describe('The row as its source wrote it') },
  };
  app.get('/v1/rows/:id', { schema }, async ({ params }, reply) => {
    const json = (await rows.json(params.id)) ?? notFound(`Row ${params.id} is not cached`);
    // Text with a JSON type skips the serializer, so numbers keep all their digits.
    return reply.type('application/json; charset=utf-8').send(json);
  });
};
