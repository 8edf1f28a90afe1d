import { expect, test } from 'vitest';
import { SCHEMAS } from '../../shared/queues.js';
import { findLookalikes } from '../../shared/runtime/events/lookalikes.js';

test.each(Object.keys(SCHEMAS))('%s knows occurred_at for a mistake', (type) => {
  expect(findLookalikes(SCHEMAS[type], { type, occurred_at: 1 })).toEqual([
    { path: 'occurred_at', field: 'occurredAt' },
  ]);
});

test.each([
  ['purchase', { OccurredAt: 1 }, ['occurredAt']],
  ['purchase', { occuredAt: 1, created_at: 1, reivsion: 1 }, ['occurredAt', 'revision']],
  ['refund', { lines: [{ ammount: 1 }, { price: 1 }] }, ['amount']],
  ['credit', { lines: [{ unit_price: 1, amount: null }] }, ['amount']],
  ['article.post', { group: 'tea' }, ['groups']],
  ['session.touch', { user_id: 1, stem: 1 }, ['user']],
  ['purchase', { price: 1, currency: 'EUR', lines: [{ amount: 0, price: 1, sku: 'a' }] }, []],
  ['vote', { direction: 'up', dir: 'down', constructor: 1 }, []],
])('%s with %j lacks %j', (type, data, fields) => {
  expect(findLookalikes(SCHEMAS[type], data).map(({ field }) => field)).toEqual(fields);
});
