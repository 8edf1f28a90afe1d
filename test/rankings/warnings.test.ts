import { expect, test } from 'vitest';
import { cancel, delist, purchase, refund, relist } from './events.js';
import { shop } from './shop.js';

const LATER = { occurredAt: '2024-07-02T12:00:00Z' };

test('a refund is corrected downwards by a higher revision, in either sequence, and withdrawn with zeros', async () => {
  const { inTurn, units, client } = await shop();
  const versions = (orderId) => [
    refund(orderId, 'r', { A: 9 }),
    refund(orderId, 'r', { A: 1 }, { revision: 1 }),
  ];
  await inTurn(
    purchase('o1', { A: 10 }),
    ...versions('o1'),
    ...versions('o2').reverse(),
    purchase('o2', { A: 10 }),
  );
  expect(await units()).toEqual({ A: 18 });
  await inTurn(refund('o1', 'r', { A: 0, B: 0 }, { revision: 2 }), ...versions('o1'));
  expect(await units()).toEqual({ A: 19 });
  expect((await client.order('s', 'o1')).refunds).toMatchObject([{ refundId: 'r', revision: 2 }]);
});

test.each([
  [
    'an edit with a lower revision',
    purchase('o1', { A: 9 }, { revision: 1 }),
    /revision 1 lost to .* 2/,
    true,
  ],
  ['an edit with the same revision', purchase('o1', { A: 4 }, { revision: 2 }), /revision above 2/, true],
  [
    'a later date with the same revision',
    purchase('o1', { A: 5 }, { revision: 2, ...LATER }),
    /above 2/,
    true,
  ],
  ['a smaller refund with the same revision', refund('o1', 'r', { A: 1 }), /revision above 0/, true],
  [
    'a relist that is older than the delist',
    relist('D', { occurredAt: '2024-01-01T00:00:00Z' }),
    /later/,
    true,
  ],
  ['a refund of an unknown order', refund('o9', 'r', { A: 1 }), /order is unknown/, false],
  ['a cancel of an unknown order', cancel('o9'), /order is unknown/, false],
  ['a cancel of an older revision', cancel('o1', { revision: 1 }), /higher revision 2/, false],
  ['a refund of a product that the order lacks', refund('o1', 'r2', { Z: 1 }), /no product "Z"/, false],
  [
    'an edit of an order with a final cancel',
    purchase('gone', { A: 2 }, { revision: 1 }),
    /final cancel/,
    false,
  ],
])('%s is warned of', async (_name, event, message, unchanged) => {
  const { inTurn, client, units } = await shop();
  await inTurn(
    [purchase('o1', { A: 5 }, { revision: 2 }), refund('o1', 'r', { A: 2 }), delist('D', LATER)],
    [purchase('gone', { A: 1 }), cancel('gone')],
  );
  expect(await (await client.send(event)).wait()).toEqual({
    rejected: [],
    pending: [],
    unchanged: unchanged ? [0] : [],
    warnings: [{ index: 0, message: expect.stringMatching(message) }],
  });
  expect(await units()).toEqual({ A: 3 });
});

test('a repeat is unchanged, and neither it nor a refund ahead of its purchase in one job is warned of', async () => {
  const { client } = await shop();
  const events = [refund('o1', 'r', { A: 1 }), purchase('o1', { A: 5 }), cancel('o1')];
  expect(await (await client.send(events)).wait()).toMatchObject({ unchanged: [], warnings: [] });
  expect(await (await client.send(events)).wait()).toMatchObject({ unchanged: [0, 1, 2], warnings: [] });
});
