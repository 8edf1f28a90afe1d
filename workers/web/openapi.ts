import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { SCHEMAS } from '../../shared/catalogue.js';
import { INLINE_STYLES } from './access/browsers.js';
import { needOf } from './access/guard.js';
import { errorBody } from './errors.js';
import { manifest } from './manifest.js';

/** Any event, as a producer writes it. */
const eventSchema = {
  title: 'Event',
  oneOf: Object.entries(SCHEMAS).map(([type, schema]) => {
    const { $schema: _, ...json } = z.toJSONSchema(schema, { io: 'input' });
    return { title: type, ...json };
  }),
};

const event = { $ref: '#/components/schemas/Event' };
const example = {
  type: 'purchase',
  sellerId: '123',
  orderId: 'o1',
  lines: [{ productId: 'tea', quantity: 2, amount: 598, name: 'Tea' }],
};
const eventsBody = {
  required: true,
  content: {
    'application/json': { schema: { oneOf: [event, { type: 'array', items: event }] }, example },
    'application/x-ndjson': { schema: { type: 'string' }, example: `${JSON.stringify(example)}\n` },
  },
};

/** Adds what no route states for itself: who may call it, and the error body. */
const transform: typeof jsonSchemaTransform = (route) => {
  const need = needOf(route.url, route.route.method === 'GET');
  if (need === 'nothing' || need === 'operator') return jsonSchemaTransform(route);
  const response = { ...(route.schema?.response as object), default: errorBody.describe('An error') };
  const security: Record<string, string[]>[] = [{ key: [] }, { operator: [] }];
  return jsonSchemaTransform({ ...route, schema: { ...route.schema, response, security } });
};

/** Describes the routes that are registered after it, from the schemas that validate them. */
export async function describeApi(app: FastifyInstance): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'ordertally', version: manifest.version, description: manifest.description },
      components: {
        schemas: { Event: eventSchema as object },
        securitySchemes: {
          key: {
            type: 'http',
            scheme: 'bearer',
            description: "API_KEY; to read, also READ_API_KEY or a seller link's token",
          },
          operator: { type: 'http', scheme: 'basic', description: 'Any name, and ADMIN_PASSWORD' },
        },
      },
    },
    transform,
    transformObject(document) {
      if (!('openapiObject' in document)) return document.swaggerObject;
      Object.assign(document.openapiObject.paths?.['/v1/events']?.post ?? {}, { requestBody: eventsBody });
      return document.openapiObject;
    },
  });

  const hidden = { schema: { hide: true } };
  app.get('/openapi.json', hidden, async () => app.swagger());
  app.get('/events.schema.json', hidden, async () => ({
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    ...eventSchema,
  }));
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'ordertally API' },
    uiConfig: { layout: 'BaseLayout' },
    uiHooks: { onRequest: async (_, reply) => void reply.headers(INLINE_STYLES) },
  });
}
