import { expect, test } from 'vitest';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { registerSellers } from '../../../shared/rankings/sellers/directory.js';
import { TARGETS } from '../../support/fleet.js';
import { site } from './site.js';

test.each(TARGETS)('sellers are listed with their names, and found by either, on %s', async (target) => {
  const { get, client, store, redis } = await site({}, { target, idle: true });
  const many = Array.from({ length: 1100 }, (_, n) => `m${1000 + n}`);
  await registerSellers(store, [...many, 'a-tea', 'damaged', 'tea', 'tea-2']);
  await client.setSeller('z', { name: 'Crème  Straße Tea' });
  await redis.set(sellerKeys(store.keyspace, 'damaged').meta, 'foreign');
  const items = async (query) => (await get(`/v1/sellers?${new URLSearchParams(query)}`)).json().items;

  expect(await items({ limit: 2 })).toEqual(['a-tea', 'damaged']);
  expect(await items({ after: 'tea', names: true })).toEqual([
    { sellerId: 'tea-2', name: null },
    { sellerId: 'z', name: 'Crème  Straße Tea' },
  ]);
  for (const search of ['CREME strasse', ' crème\u00a0s', '\u200bme str\n'])
    expect(await items({ search }), search).toEqual(['z']);
  expect(await items({ search: 'M2099 ' })).toEqual(['m2099']);
  expect(await items({ search: '*' })).toEqual([]);
  expect(await client.sellers({ search: 'm', after: 'm1000', limit: 1000 })).toEqual(many.slice(1, 1001));

  // The very id comes first, and paging still meets each once.
  const paged = [];
  for (let page = []; paged.length === 0 || page.length > 0; paged.push(...page))
    page = await client.sellers({ search: 'tea', after: paged.at(-1), limit: 1 });
  expect(paged).toEqual(['tea', 'a-tea', 'tea-2', 'z']);
  expect(await items({ search: ' tea ' })).toEqual(paged);
  expect((await get('/v1/sellers?limit=0')).statusCode).toBe(400);
});
