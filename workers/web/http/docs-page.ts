import swaggerUi from '@fastify/swagger-ui';
import type { FastifyInstance } from 'fastify';
import { INLINE_STYLES } from '../access/browsers.js';

// The functions below are sent to the browser as text, so they can use nothing else in this module.

/** Swagger UI keeps a request in Immutable.js maps. */
interface Fields<Value> {
  update(name: string, change: (value: Value) => Value): Fields<Value>;
  map(change: (value: Value, name: string) => Value): Fields<Value>;
}
type CurlProps = { request: Fields<Fields<string>> };
type System = { React: { createElement(component: unknown, props: CurlProps): unknown } };

/** The curl box is made to be copied and shared, so it gets a placeholder for each secret. */
const hideSecrets = (): object => ({
  wrapComponents: {
    curl: (Original: unknown, system: System) => (props: CurlProps) => {
      const request = props.request.update('headers', (headers) =>
        headers.map((value, name) => {
          if (/token/i.test(name)) return '<TOKEN>';
          return /^authorization$/i.test(name) ? 'Bearer <API_KEY>' : value;
        }),
      );
      return system.React.createElement(Original, { ...props, request });
    },
  },
});

type Sampler = (schema: unknown, mediaType: string, options: unknown, example: unknown) => unknown;

/** Swagger UI takes NDJSON for JSON, and would send its example as one quoted string. */
const keepTextExamples = (): object => ({
  afterLoad({ fn }: { fn: { getSampleSchema: Sampler } }): void {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, options, example) =>
      typeof example === 'string' ? example : sample(schema, mediaType, options, example);
  },
});

/** Swagger UI shows an answer once it has ended, which a stream never does: it gets the first message. */
const endStreams = (request: Record<string, unknown>): Record<string, unknown> => {
  request.userFetch = async (url: string, options: RequestInit): Promise<Response> => {
    const response = await fetch(url, options);
    if (!response.body || !response.headers.get('content-type')?.includes('event-stream')) return response;
    const reader = response.body.getReader();
    const { value } = await reader.read();
    await reader.cancel();
    return new Response(value, response);
  };
  return request;
};

/** Serves `/docs`, where every route of the OpenAPI document can be tried. */
export async function docsPage(app: FastifyInstance): Promise<void> {
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'ordertally API' },
    uiConfig: {
      layout: 'BaseLayout',
      plugins: [hideSecrets, keepTextExamples],
      requestInterceptor: endStreams,
    },
    uiHooks: { onRequest: async (_, reply) => void reply.headers(INLINE_STYLES) },
  });
}
