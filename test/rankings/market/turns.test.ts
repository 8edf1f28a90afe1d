import { expect, onTestFinished, test, vi } from 'vitest';
import { Market } from '../../../shared/rankings/market/rollup/market.js';
import { ProductRows, SellerCopy } from '../../../shared/rankings/market/rollup/seller.js';
import { Tally } from '../../../shared/rankings/market/rollup/tally.js';
import { sweep } from '../../../shared/rankings/sellers/retention.js';
import { purchase } from '../events.js';
import { marketByHand, rows } from './by-hand.js';

const SELLERS = ['a', 'b', 'c', 'd', 'e', 'f'];
const sales = SELLERS.map((sellerId) => purchase('o1', { A: 1 }, { sellerId }));

/** From here on, each call of the method seems to take `ms`, and is followed by `after`. */
function slow(owner, method, ms, after = () => {}) {
  const [now, original] = [performance.now.bind(performance), owner[method]];
  let passed = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now() + passed);
  vi.spyOn(owner, method).mockImplementation(function (...args) {
    passed += ms;
    after();
    return original.apply(this, args);
  });
  onTestFinished(() => void vi.restoreAllMocks());
}

test('long sums let the event loop turn, on which the lease depends', async () => {
  const { apply, top, client } = await marketByHand();
  await apply(sales);
  await top();
  const stalls = [];
  let steps = 0;
  slow(Tally.prototype, 'addSeller', 100, () => {
    stalls.push(++steps);
    setImmediate(() => (steps = 0));
  });
  expect((await top({ group: 'item', period: '2024-07', compare: true })).items).toMatchObject([
    { units: 6 },
  ]);
  await client.purge('a');
  expect((await top()).total).toBe(5);
  await client.setSeller('b', { public: true });
  await top();
  // Two new sums of six sellers; then in all three sums, one seller out, and another out and in.
  expect(stalls).toEqual(Array(2 * 6 + 3 + 2 * 3).fill(1));
});

test('while retention has every seller loaded again, reads are answered and say how old they are', async () => {
  const { apply, top, turn, market, store, redis } = await marketByHand();
  await apply(sales);
  const july = { period: '2024-07' };
  expect((await top(july)).total).toBe(6);
  const clock = async () => (await redis.time()).reduce((s, us) => 1000 * s + Math.floor(us / 1000));

  const swept = await clock();
  await sweep(store, { ordersMs: 1000, boardsMs: 1000 }, Date.now() + 86_400_000);
  slow(Market.prototype, 'put', 1000);
  for (const total of [4, 2]) {
    await turn();
    const since = (await clock()) - swept;
    const partly = await market.top(july);
    expect(partly.total).toBe(total);
    expect(partly.lagMs).toBeGreaterThanOrEqual(since);
  }
  await turn();
  expect(await market.top(july)).toMatchObject({ total: 0, incomplete: 'retention', lagMs: 0 });
  expect(rows(await top())).toHaveLength(6);
});

test('lists of categories are shared, and let go once no product has them', () => {
  const seller = new SellerCopy('s', 'token', new ProductRows());
  const list = (id, category) => {
    seller.setEntry(seller.product(id), { categories: [category] });
    return seller.product(id).categories;
  };
  const first = list('A', 'deal-0');
  expect(list('B', 'deal-0')).toBe(first);
  for (let day = 1; day < 10; day++) for (const id of 'AB') list(id, `deal-${day}`);
  expect(list('A', 'deal-0')).not.toBe(first);
  expect([...seller.categories.keys()].sort()).toEqual(['deal-0', 'deal-9']);
});
