import { createRequire } from 'node:module';
import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { SCHEMAS } from '../../../shared/queues.js';
import { permissionFor } from '../access/guard.js';
import { docsPage } from './docs-page.js';
import { errorBody } from './errors.js';

const { version, description } = createRequire(import.meta.url)('ordertally/package.json');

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
const lines = [example, { ...example, orderId: 'o2' }].map((each) => `${JSON.stringify(each)}\n`).join('');
const eventsBody = {
  required: true,
  content: {
    'application/json': { schema: { oneOf: [event, { type: 'array', items: event }] }, example },
    'application/x-ndjson': { schema: { type: 'string' }, example: lines },
  },
};

/** What the example event creates. Any other required parameter is the seller's id, 123. */
const PARAMETER_EXAMPLES: Record<string, string> = { productId: 'tea', product: 'tea', orderId: 'o1' };

interface Parameter {
  name: string;
  required?: boolean;
  schema: { type?: string | string[]; anyOf?: unknown; examples?: unknown; items?: unknown };
  example?: string | string[];
}

interface Operation {
  parameters?: Parameter[];
  requestBody?: { content: Record<string, { example?: unknown }> };
  'x-example'?: unknown;
}

/** Fills every form on /docs with values that can be sent unchanged. */
function addExamples(paths: Record<string, Record<string, Operation>>, timeZone: string): void {
  for (const operation of Object.values(paths).flatMap(Object.values) as Operation[]) {
    const { parameters = [], requestBody, 'x-example': body } = operation;
    if (body) Object.assign(requestBody?.content['application/json'] ?? {}, { example: body });
    delete operation['x-example'];
    for (const parameter of parameters) {
      const { anyOf, ...schema } = parameter.schema;
      // An id is a string or a number in a body, but an address holds only text, and Swagger UI takes no union there.
      if (anyOf || Array.isArray(schema.type)) parameter.schema = { ...schema, type: 'string' };
      if (schema.items) parameter.schema.items = { type: 'string' };
      const value = PARAMETER_EXAMPLES[parameter.name] ?? example.sellerId;
      if (parameter.required && !schema.examples) parameter.example ??= schema.items ? [value] : value;
    }
  }
  Object.assign(paths['/v1/events']?.post ?? {}, { requestBody: eventsBody });
  // Once the example event has fixed the seller's zone, any other would be refused.
  const seller = paths['/v1/sellers/{id}']?.put?.requestBody?.content['application/json'];
  Object.assign(seller ?? {}, { example: { timeZone } });
}

/** Swagger UI takes an integer's bound for its sample, and zod bounds every integer by the safe range. */
const withoutSafeRange = (name: string, value: unknown): unknown =>
  /^m(in|ax)imum$/.test(name) && Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER ? undefined : value;

/** Adds what no route's schema has: who may call it, and the error body. */
const transform: typeof jsonSchemaTransform = (route) => {
  // zod leaves out the examples of a schema that transforms its input, as any with an id does.
  const examples = (route.schema?.body as z.ZodType | undefined)?.meta()?.examples as unknown[] | undefined;
  const schema = { ...route.schema, 'x-example': examples?.[0] };
  const needed = permissionFor(route.url, route.route.method === 'GET');
  if (needed === 'read' || needed === 'write') {
    schema.response = { ...(schema.response as object), default: errorBody.describe('An error') };
    schema.security = [{ key: [] }, { operator: [] }];
  }
  return jsonSchemaTransform({ ...route, schema });
};

const KEYS = "API_KEY; to read, also READ_API_KEY or a seller link's token";
const securitySchemes = {
  key: { type: 'http', scheme: 'bearer', description: KEYS },
  operator: { type: 'http', scheme: 'basic', description: 'Any name, and ADMIN_PASSWORD' },
} as const;

/** Describes the routes that are registered after it, from the schemas that validate them. */
export async function describeApi(app: FastifyInstance, timeZone: string): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'ordertally', version, description },
      components: { schemas: { Event: eventSchema as object }, securitySchemes },
    },
    transform,
    transformObject(document) {
      if (!('openapiObject' in document)) return document.swaggerObject;
      addExamples(document.openapiObject.paths as Parameters<typeof addExamples>[0], timeZone);
      return JSON.parse(JSON.stringify(document.openapiObject, withoutSafeRange));
    },
  });

  const hidden = { schema: { hide: true } };
  app.get('/openapi.json', hidden, async () => app.swagger());
  app.get('/events.schema.json', hidden, async () => ({
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    ...eventSchema,
  }));
  await app.register(docsPage);
}
