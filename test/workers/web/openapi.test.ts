import { expect, test } from 'vitest';
import { z } from 'zod';
import { SCHEMAS } from '../../../shared/queues.js';
import { purchase } from '../../rankings/events.js';
import { bearer, CREDENTIALS, site } from './site.js';

test('OpenAPI states the limits that the routes hold', async () => {
  const { get } = await site({}, { idle: true });
  const { paths, components } = (await get('/openapi.json')).json();
  const top = paths['/v1/sellers/{id}/top'].get;
  expect(top.parameters.filter(({ required }) => required).map(({ name }) => name)).toEqual(['id']);
  expect(top.parameters.find(({ name }) => name === 'limit').schema).toMatchObject({
    type: 'integer',
    maximum: 1000,
    default: 50,
  });
  expect(top.responses[200].content['application/json'].schema.required).toContain('items');
  expect(paths['/v1/events'].post.requestBody.content).toHaveProperty('application/x-ndjson');
  expect(components.schemas.Event.oneOf.map(({ title }) => title)).toEqual(Object.keys(SCHEMAS));
  expect(Object.keys(paths).filter((path) => /^\/(board|docs|assets|sellers)/.test(path))).toEqual([]);
});

test("the events' JSON Schema tells good events from bad", async () => {
  const { get } = await site({}, { idle: true });
  const schema = z.fromJSONSchema((await get('/events.schema.json')).json());
  const takes = (event) => schema.safeParse(event).success;
  expect(takes(purchase(7, { A: [1, 299] }, { unknown: true }))).toBe(true);
  expect(takes({ type: 'vote', articleId: 1, user: 'u' })).toBe(true);
  expect(takes(purchase('o1', { A: -1 }))).toBe(false);
  expect(takes({ type: 'vote', articleId: 1 })).toBe(false);
});

test("every route's example is understood as it stands", async () => {
  const { origin, get, client } = await site(
    { ...CREDENTIALS, SECRET_KEY: 'k'.repeat(64) },
    { market: true },
  );
  const statuses = {};
  for (const [path, operations] of Object.entries((await get('/openapi.json')).json().paths)) {
    for (const [verb, { parameters = [], requestBody }] of Object.entries(operations)) {
      const method = verb.toUpperCase();
      const route = `${method} ${path}`;
      const [query, headers, inPath] = [
        new URLSearchParams(),
        new Headers(bearer(CREDENTIALS.API_KEY)),
        new URLSearchParams(),
      ];
      for (const { in: place, name, example, schema } of parameters) {
        // Swagger UI cannot send a union in an address.
        expect(schema.anyOf ?? schema.oneOf ?? schema.type, `${route} ${name}`).toBeTypeOf('string');
        for (const value of [example ?? schema.examples?.[0] ?? schema.default ?? []].flat())
          ({ query, header: headers, path: inPath })[place].append(name, value);
      }
      const { example, schema } = requestBody?.content['application/json'] ?? {};
      // With no example, Swagger UI sends "string" for each field that has no default.
      const defaults = Object.entries(schema?.properties ?? {}).map(([name, field]) => [
        name,
        field.default ?? 'string',
      ]);
      const body = requestBody && JSON.stringify(example ?? Object.fromEntries(defaults));
      expect(`${body}`, route).not.toMatch(/"string"|^{}$/);
      if (body) headers.set('content-type', 'application/json');

      const url = `${origin}${path.replace(/{(\w+)}/g, (_, name) => inPath.get(name))}?${query}`;
      const answer = await fetch(url, { method, headers, body });
      const text = answer.ok ? await answer.body?.cancel() : await answer.text();
      // An example may name what this installation lacks, but the route must have understood it.
      expect(`${answer.status} ${text}`, route).toMatch(/^(2\d\d|404 (?!.*There is no such))/);
      statuses[route] = answer.status;
      // The later examples read the order that this one has sent.
      await expect.poll(() => client.order('123', 'o1')).not.toBeNull();
    }
  }
  expect(statuses).toMatchObject({
    'GET /v1/sellers/{id}/products/{productId}': 200,
    'GET /v1/sellers/{id}/orders/{orderId}': 200,
    'GET /v1/sellers/{id}/stream': 200,
    'PUT /v1/sellers/{id}': 200,
  });
});
