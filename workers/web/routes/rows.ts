import { z } from 'zod';
import { id } from '../../../shared/runtime/events/fields.js';
import { HttpError, type Routes } from '../http/routes.js';

export const rowRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/rows/:id',
    {
      schema: {
        summary: 'A cached row',
        tags: ['rows'],
        params: z.object({ id }),
        response: { 200: z.unknown().describe('The row as its source wrote it') },
      },
    },
    async (request, reply) => {
      const json = await client.rows.json(request.params.id);
      if (json === null) throw new HttpError(404, `Row ${request.params.id} is not cached`);
      // Text with a JSON type skips the serializer, so numbers keep all their digits.
      return reply.type('application/json; charset=utf-8').send(json);
    },
  );
};
