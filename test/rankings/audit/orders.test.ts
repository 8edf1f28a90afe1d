import { expect, test } from 'vitest';
import { TARGETS } from '../../support/fleet.js';
import { site } from '../../workers/web/site.js';
import { cancel, credit, purchase, refund } from '../events.js';
import { shop } from '../shop.js';

async function list(client, query = {}) {
  const items = [];
  for await (const item of client.orders('s', query)) items.push(item);
  return items;
}
const idsOf = (items) => items.map((item) => item.orderId ?? `credit ${item.creditId}`).sort();

test.for(TARGETS)('lists orders and credits as counted, by period and product, on %s', async (target) => {
  const { client, apply } = await shop(target, { TIME_ZONE: 'Europe/Berlin' });
  await apply([
    purchase('%c1', { A: [2, 600], B: 1 }, { attributes: { country: 'DE' } }),
    refund('%c1', 'r', { A: 1 }),
    purchase('late', { B: 1 }, { occurredAt: '2024-07-01T22:30:00Z' }),
    purchase('now', { C: 1 }, { occurredAt: undefined }),
    credit('1', { A: [1, 300], B: 0 }),
    cancel('early'),
    purchase('other', { A: 1 }, { sellerId: 't' }),
  ]);

  const all = await list(client);
  expect(idsOf(all)).toEqual(['%c1', 'credit 1', 'early', 'late', 'now']);
  for (const item of all.filter(({ orderId }) => orderId)) {
    expect(item).toEqual(await client.order('s', item.orderId));
  }
  expect(all.map(({ attributes }) => attributes).filter(Boolean)).toEqual([{ country: 'DE' }]);
  expect(all.find(({ creditId }) => creditId).lines).toEqual([
    { productId: 'A', quantity: 1, amount: 300, units: -1, revenue: -300 },
    { productId: 'B', quantity: 0, amount: 0, units: 0, revenue: 0 },
  ]);
  expect(idsOf(await list(client, { period: '2024-07-02' }))).toEqual(['late']);
  expect(idsOf(await list(client, { period: '7d' }))).toEqual(['now']);
  expect(idsOf(await list(client, { period: '2024-07', product: 'A' }))).toEqual(['%c1', 'credit 1']);
  expect(idsOf(await list(client, { period: '1h' }))).toEqual(['now']);
  expect(idsOf(await list(client, { where: ['country:FR', 'country:DE'] }))).toEqual(['%c1']);
  expect(await list(client, { where: ['country:DE', 'channel:app'] })).toEqual([]);
  await expect(list(client, { period: 'soon' })).rejects.toThrow('period: must be');
});

test('pages over HTTP give each order once, beside writes', async () => {
  const { get, apply } = await site();
  const ids = Array.from({ length: 300 }, (_, n) => `${['o', 'é.', '😀&', '%'][n % 4]}${n}`);
  await apply([...ids.map((id) => purchase(id, { A: 1 })), credit('c', { A: 1 })]);

  const items = [];
  for (let cursor = ''; cursor !== null; ) {
    const page = (await get(`/v1/sellers/s/orders?limit=7&product=A&cursor=${cursor}`)).json();
    expect(page.items.length).toBeLessThanOrEqual(7);
    items.push(...page.items);
    if (items.length % 70 === 0) await apply(purchase(`new${items.length}`, { B: 1 }));
    cursor = page.next;
  }
  expect(idsOf(items)).toEqual([...ids, 'credit c'].sort());

  expect((await get('/v1/sellers/nobody/orders')).json()).toEqual({ items: [], next: null });
  for (const query of ['cursor=64.', 'cursor=x', 'limit=1001', 'period=soon']) {
    const answer = await get(`/v1/sellers/s/orders?${query}`);
    expect([answer.statusCode, answer.body]).toEqual([400, expect.stringContaining(query.split('=')[0])]);
  }
});
