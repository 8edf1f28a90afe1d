import { expect, test } from 'vitest';
import { z } from 'zod';
import { SCHEMAS } from '../../../shared/queues.js';
import { purchase } from '../../rankings/events.js';
import { site } from './site.js';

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
