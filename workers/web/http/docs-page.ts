import swaggerUi from '@fastify/swagger-ui';
import type { FastifyInstance } from 'fastify';
import { editPages } from './html.js';

// The functions below are sent to the browser as text, so they can use nothing else in this module.

/** Swagger UI keeps a request in Immutable.js maps. */
interface Fields {
  update<Value>(name: string, change: (value: Value) => Value): Fields;
  map(change: (value: string, name: string) => string): Fields;
}
type System = { React: { createElement(component: unknown, props: object): unknown } };

/** A key is typed unseen. The curl box is made to be copied and shared, so it gets a placeholder for each secret. */
const hideSecrets = (): object => ({
  wrapComponents: {
    Input: (Original: unknown, system: System) => (props: { id?: string }) =>
      system.React.createElement(
        Original,
        props.id === 'auth-bearer-value' ? { ...props, type: 'password' } : props,
      ),
    curl: (Original: unknown, system: System) => (props: { request: Fields }) => {
      const secretField = /("[\w-]*(?:token|secret|key|password)"\s*:\s*)(?:"(?:[^"\\]|\\.)*"|\d+)/gi;
      const request = props.request
        .update<string | undefined>('body', (body) => body?.replace(secretField, '$1"<SECRET>"'))
        .update<Fields>('headers', (headers) =>
          headers.map((value, name) => {
            if (/token/i.test(name)) return '<TOKEN>';
            return /^authorization$/i.test(name) ? 'Bearer <API_KEY>' : value;
          }),
        );
      return system.React.createElement(Original, { ...props, request });
    },
  },
});

type Login = { operator?: { value: Record<string, string> } };

/** Swagger UI gives `btoa` the password as typed, and `btoa` takes each character for a byte. Browsers send UTF-8. */
const sendUtf8Passwords = (): object => ({
  statePlugins: {
    auth: {
      wrapActions: {
        authorize: (authorize: (login: Login) => unknown) => (login: Login) => {
          if (!login.operator) return authorize(login);
          const value = { ...login.operator.value };
          for (const [name, text] of Object.entries(value))
            value[name] = String.fromCharCode(...new TextEncoder().encode(text));
          return authorize({ ...login, operator: { ...login.operator, value } });
        },
      },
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

const HEAD = `<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
nav { max-width: 1420px; margin: auto; padding: 16px 20px 0; font: 15px sans-serif }
.swagger-ui .info { margin: 20px 0 }
@media (max-width: 640px) {
  .swagger-ui .wrapper { padding: 0 8px }
  .swagger-ui .opblock .opblock-section-header { flex-wrap: wrap; gap: 8px }
  .swagger-ui .opblock-body :is(.table-container, .responses-inner, .opblock-description-wrapper) { padding: 10px }
  .swagger-ui .opblock-body :is(.parameters, .responses-table),
  .swagger-ui .opblock-body :is(.parameters, .responses-table) > tbody,
  .swagger-ui .opblock-body :is(.parameters, .responses-table) > tbody > tr,
  .swagger-ui .opblock-body :is(.parameters, .responses-table) > tbody > tr > td { display: block; width: auto; max-width: none }
  .swagger-ui .opblock-body thead, .swagger-ui .response-col_links { display: none !important }
  .swagger-ui .dialog-ux .modal-ux { width: 96%; min-width: 0 }
  .swagger-ui .auth-container input { min-width: 0; width: 100% }
}
</style>`;

/** Serves `/docs`, where every route of the OpenAPI document can be tried. */
export async function docsPage(app: FastifyInstance): Promise<void> {
  editPages(app, (html) =>
    html
      .replace('</head>', `${HEAD}</head>`)
      .replace('<body>', '<body><nav><a href="/">Start page</a></nav>'),
  );
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'ordertally API' },
    uiConfig: {
      layout: 'BaseLayout',
      plugins: [hideSecrets, sendUtf8Passwords, keepTextExamples],
      requestInterceptor: endStreams,
    },
  });
}
