import { expect, test } from 'vitest';
import { sessionsPart } from '../../shared/sessions/backup.js';
import { keyOf } from '../../shared/sessions/read.js';
import { testFleet } from '../support/fleet.js';

test("a cart's items that another program wrote are restored as they were, unless the store has a time for them", async () => {
  const { store, redis } = await testFleet();
  const session = { kind: 'session', id: 't', lastSeen: `${Date.now() / 1000}` };
  await sessionsPart.write(store, [{ ...session, cartTimes: ['removed', '5'] }]);
  await sessionsPart.write(store, [{ ...session, cart: ['text', 'two', 'zero', '0', 'removed', '3'] }]);
  expect(await redis.hgetall(keyOf(store, 'cart:t'))).toEqual({ text: 'two', zero: '0' });
});
