import { z } from 'zod';
import { expecting } from '../../../shared/runtime/events/fields.js';
import { Links, lifetime, sellerLink } from '../access/links.js';
import { sellerParams } from '../http/input.js';
import type { Routes } from '../http/routes.js';

const body = z.object({ expiresIn: lifetime }, expecting('a JSON object'));

export const linkRoutes: Routes = async (app, { config }) => {
  const links = new Links(config);
  app.post(
    '/v1/sellers/:id/links',
    {
      schema: {
        summary: "Make a signed, expiring link to a seller's page",
        tags: ['sellers'],
        params: sellerParams,
        body: z.preprocess((given) => given ?? {}, body),
        response: { 201: sellerLink },
      },
    },
    async (request, reply) =>
      reply.code(201).send(links.make(request.params.id, request.body.expiresIn, Date.now())),
  );
};
