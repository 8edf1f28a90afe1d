import { describe, expect, onTestFinished, test } from 'vitest';
import { bucketOf } from '../../shared/rankings/keys.js';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { sweep } from '../../shared/rankings/sellers/retention.js';
import { OrderWriter } from '../../shared/rankings/write/writer.js';
import { compareRankings } from '../support/compare.js';
import { testFleet } from '../support/fleet.js';
import { INTERRUPTIONS, interruptible } from '../support/interrupt.js';
import { recount } from '../support/recount.js';
import { cancel, purchase } from './events.js';

const DAY = 86_400_000;

async function shopOn(kind) {
  const server = await interruptible(kind);
  onTestFinished(server.stop);
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  const writer = new OrderWriter(fleet.store, { defaultZone: 'UTC', onConflicts: async () => {} });
  const sent = [];
  const write = (events) => {
    sent.push(...events);
    const received = events.map((event) => ({ ...event, occurredAt: Date.parse(event.occurredAt) }));
    return writer.handle(received, Date.now());
  };
  return { ...fleet, server, sent, write };
}

describe.each(INTERRUPTIONS)('through a %s', (kind) => {
  test('a period that is being added up comes out whole, with what was sold meanwhile', async () => {
    const { server, client, write, sent } = await shopOn(kind);
    const order = (id, n) =>
      purchase(id, { [`p${n}`]: [1 + (n % 97), n] }, { occurredAt: `2024-07-0${1 + (n % 3)}T12:00:00Z` });
    await write(Array.from({ length: 6000 }, (_, n) => order(`o${n}`, n)));

    const first = await server.during(() => client.top('s', { period: '2024-07' }), {
      after: (steps) => steps === 4 || steps === 8,
      meanwhile: (steps) => write([order(`more${steps}`, steps), order(`new${steps}`, 9000 + steps)]),
    });
    expect(first.total).toBe(6002);
    expect((await compareRankings(client, recount(sent), ['2024-07'])).differences).toEqual([]);
  });

  test('retention forgets every old order, before it drops their board', async () => {
    const { server, store, write, keys } = await shopOn(kind);
    const ids = Array.from({ length: 130_000 }, (_, n) => `o${n}`).filter((id) => bucketOf(id) === 0);
    await write(ids.map((id, n) => (n % 2 ? cancel(id) : purchase(id, { A: 1 }))));

    const now = Date.now() + 100 * DAY;
    const swept = await server.during(() => sweep(store, { ordersMs: DAY, boardsMs: DAY }, now), {
      after: (steps) => steps === 4 || steps === 6,
    });
    expect(swept).toEqual({ orders: ids.length, days: 1, faults: [] });
    expect((await keys()).filter((key) => key.includes(':orders'))).toEqual([]);
    expect((await readUnmatched(store, now)).count).toBe(0);
  });
});
