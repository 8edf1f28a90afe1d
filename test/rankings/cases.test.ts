import { describe, expect, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { cancel, delist, purchase, refund, relist } from './events.js';
import { shop } from './shop.js';

describe.each(TARGETS)('faults that shops report, on %s', (target) => {
  test('a fully refunded product leaves the ranking', async () => {
    const { inTurn, units } = await shop(target);
    await inTurn(purchase('o1', { A: 10, B: 1 }), refund('o1', 'r1', { A: 10 }));
    expect(await units()).toEqual({ B: 1 });
  });

  test('an edit replaces the order, and a cancel removes it', async () => {
    const { apply, units } = await shop(target);
    await apply(purchase('o1', { A: 5 }));
    expect(await units()).toEqual({ A: 5 });
    await apply(purchase('o1', { A: 2 }, { revision: 1 }));
    expect(await units()).toEqual({ A: 2 });
    await apply(cancel('o1'));
    expect(await units()).toEqual({});
  });

  test('refunding and cancelling an order subtracts it once', async () => {
    const { inTurn, units } = await shop(target);
    await inTurn(
      purchase('o1', { A: 1 }),
      refund('o1', 'r1', { A: 1 }),
      cancel('o1'),
      purchase('o2', { A: 1 }),
    );
    expect(await units()).toEqual({ A: 1 });
  });

  test('an order counts once on two workers, and again after its jobs are removed', async () => {
    const { work, store, apply, units } = await shop(target);
    work(purchaseJobs);
    const queue = store.queue('purchase');
    await queue.addBulk([1, 2].map(() => ({ name: 'purchase', data: purchase('o1', { A: 2 }) })));
    await expect.poll(() => queue.getJobCountByTypes('waiting', 'active')).toBe(0);
    expect(await units()).toEqual({ A: 2 });
    await queue.clean(0, 0, 'completed');
    await apply(purchase('o1', { A: 2 }));
    expect(await units()).toEqual({ A: 2 });
  });

  test('a cancel may come before its purchase', async () => {
    const { inTurn, units } = await shop(target);
    await inTurn(cancel('o1'), purchase('o1', { A: 3 }));
    expect(await units()).toEqual({});
  });

  test('refunds subtract from their own orders', async () => {
    const { apply, units } = await shop(target);
    await apply(['o1', 'o2', 'o3'].map((id) => purchase(id, { A: 5 })));
    await apply([refund('o1', 'r1', { A: 5 }), refund('o2', 'r1', { A: 2 })]);
    expect(await units()).toEqual({ A: 8 });
  });

  test("a sale counts on the seller's day", async () => {
    const { client, apply, units } = await shop(target);
    await client.setTimeZone('s', 'Europe/Berlin');
    await apply(purchase('o1', { A: 1 }, { occurredAt: '2024-07-01T22:30:00Z' }));
    expect(await units({ period: '2024-07-02' })).toEqual({ A: 1 });
    expect(await units({ period: '2024-07-01' })).toEqual({});
  });

  test('30 December 2024 is in week 1 of 2025', async () => {
    const { apply, units } = await shop(target);
    await apply(purchase('o1', { A: 1 }, { occurredAt: '2024-12-30T10:00:00Z' }));
    expect(await units({ period: '2025-W01' })).toEqual({ A: 1 });
    expect(await units({ period: '2024-W01' })).toEqual({});
    expect(await units({ period: '2024-W52' })).toEqual({});
  });

  test('a delisted product keeps counting, unseen', async () => {
    const { inTurn, units } = await shop(target);
    const everywhere = () => Promise.all(['all', '2024-07-01', '2024-07'].map((period) => units({ period })));
    await inTurn(purchase('o1', { A: 7 }), delist('A'));
    expect(await everywhere()).toEqual([{}, {}, {}]);
    await inTurn(purchase('o2', { A: 1 }));
    expect(await everywhere()).toEqual([{}, {}, {}]);
    await inTurn(relist('A'));
    expect(await everywhere()).toEqual([{ A: 8 }, { A: 8 }, { A: 8 }]);
  });

  test('delisting the first of 51 products leaves 50 rows', async () => {
    const { inTurn, client } = await shop(target);
    const products = Object.fromEntries(Array.from({ length: 51 }, (_, n) => [`p${n}`, 100 - n]));
    await inTurn(purchase('o1', products), delist('p0'));
    for (const period of ['all', '2024-07-01', '2024']) {
      const { items } = await client.top('s', { period });
      expect(items.map(({ productId }) => productId)).toEqual(Object.keys(products).slice(1));
    }
  });
});
