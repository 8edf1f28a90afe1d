import { expect, test } from 'vitest';
import { Batch } from '../../shared/rankings/write/batch.js';
import { termsOf } from '../../shared/rankings/write/call.js';
import { purchase } from './events.js';

/** How many of 300 one-line orders go in each call. */
function calls(sellerOf) {
  const events = Array.from({ length: 300 }, (_, n) =>
    purchase(`o${n}`, { A: [1, 100] }, { sellerId: sellerOf(n), occurredAt: 1e12, revision: 0 }),
  );
  const [batch, terms, sizes] = [new Batch(events), () => termsOf({ zone: 'UTC' }), []];
  for (let parts = batch.nextCall(terms, false); parts.length > 0; parts = batch.nextCall(terms, false))
    sizes.push(parts.flatMap(({ changes }) => changes).length);
  return sizes;
}

test('a call holds fewer lines the more sellers it has, since each costs Redis as much as several', () => {
  expect(calls(() => 's')).toEqual([200, 100]);
  expect(calls((n) => `s${n}`)).toEqual([...Array(8).fill(34), 28]);
});
