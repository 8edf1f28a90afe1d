import { expect, test, vi } from 'vitest';
import { OrderWriter } from '../../shared/rankings/write/writer.js';
import { testFleet } from '../support/fleet.js';
import { purchase } from './events.js';

/** How many of 300 one-line orders go in each call. */
async function calls(sellerOf) {
  const { store } = await testFleet();
  const events = Array.from({ length: 300 }, (_, n) =>
    purchase(`order${n}`, { A: [1, 100] }, { sellerId: sellerOf(n), occurredAt: 1e12, revision: 0 }),
  );
  const call = vi.spyOn(store.redis, 'call');
  await new OrderWriter(store, { defaultZone: 'UTC' }).handle(events, Date.now());
  const scripts = call.mock.calls.filter(([command]) => command === 'evalsha');
  return scripts.flatMap(([, args]) => `${args}`.match(/"order\d+"/g)?.length ?? []);
}

test('a call holds fewer lines the more sellers it has, since each costs Redis as much as several', async () => {
  expect(await calls(() => 's')).toEqual([200, 100]);
  expect(await calls((n) => `s${n}`)).toEqual([...Array(8).fill(34), 28]);
});
