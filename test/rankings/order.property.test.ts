import fc from 'fast-check';
import { expect, test } from 'vitest';
import { merge, mergeOrders, netFigures, UNKNOWN_ORDER } from '../../shared/rankings/orders/order.js';
import { readRecord, writeRecord } from '../../shared/rankings/orders/record.js';
import { changeOf } from '../../shared/rankings/write/call.js';

const RUNS = { seed: 18, numRuns: 500 };
const ZONE = 'America/Los_Angeles';

/** Few values, so that each tie-break gets to decide, and the extremes. */
const few = (...values) => fc.constantFrom(...values);
const id = fc.oneof(
  { arbitrary: few('A', 'B', 'a,b;c|d%=', '茶'), weight: 5 },
  fc.string({ unit: 'grapheme', minLength: 1 }),
);
const revision = few(undefined, 0, 0, 1, -1, 2 ** 53 - 1);
const line = fc.record({ productId: id, quantity: few(0, 1, 2, 1e7), amount: few(undefined, 0, 100, 1e12) });
const lines = fc.array(line, { minLength: 1, maxLength: 3 });
const attributes = fc.option(fc.dictionary(few('country', 'constructor', 'a_1'), fc.option(id)), {
  nil: undefined,
});
const occurredAt = few(Date.UTC(1900, 0, 1), 0, Date.UTC(2025, 2, 9, 7, 59), Date.UTC(2025, 2, 9, 8));
const purchase = fc.record({ type: few('purchase'), revision, occurredAt, lines, attributes });
const refund = fc.record({ type: few('refund'), refundId: id, revision, lines });
const cancel = fc.record({ type: few('cancel'), revision });
/** One purchase, again with other attributes. */
const twins = fc.tuple(purchase, attributes).map(([one, other]) => [one, { ...one, attributes: other }]);
const events = fc
  .array(fc.oneof(purchase, twins, refund, refund, cancel), { minLength: 1, maxLength: 6 })
  .map((some) => some.flat());

const fold = (some) => some.reduce((order, event) => merge(order, event, ZONE).order, UNKNOWN_ORDER);

test('an order depends on the set of its events, not on their sequence or repeats', () => {
  const arrivals = events.chain((all) =>
    fc.tuple(fc.constant(all), fc.shuffledSubarray([...all, ...all], { minLength: 2 * all.length })),
  );
  fc.assert(
    fc.property(arrivals, ([all, shuffled]) => {
      const order = fold(all);
      expect(writeRecord(fold(shuffled))).toBe(writeRecord(order));
      for (const event of all) expect(merge(order, event, ZONE).order).toBe(order);
    }),
    RUNS,
  );
});

test('merging two orders gives the order of all their events', () => {
  fc.assert(
    fc.property(events, events, (some, others) => {
      expect(mergeOrders(fold(some), fold(others))).toEqual(fold([...some, ...others]));
    }),
    RUNS,
  );
});

test('a record reads back as the order that it was written from', () => {
  fc.assert(
    fc.property(events, (all) => {
      expect(readRecord(writeRecord(fold(all)))).toEqual(fold(all));
    }),
    RUNS,
  );
});

test("the effects of an order's changes add up to its figures, on its day", () => {
  fc.assert(
    fc.property(events, (all) => {
      const sums = {};
      const add = (name, value) => {
        sums[name] = (sums[name] ?? 0) + value;
      };
      let order = UNKNOWN_ORDER;
      for (const event of all) {
        const after = merge(order, event, ZONE).order;
        for (const { day, productId, ...added } of changeOf('o', writeRecord(order), order, after).effects) {
          add(`${day} orders`, added.orders);
          for (const figure of ['units', 'revenue']) add(`${day} ${figure} ${productId}`, added[figure]);
        }
        order = after;
      }
      const [day, figures] = [order.purchase?.day, netFigures(order)];
      if (figures.some(({ units, revenue }) => units || revenue)) add(`${day} orders`, -1);
      for (const each of figures)
        for (const figure of ['units', 'revenue']) add(`${day} ${figure} ${each.productId}`, -each[figure]);
      expect(Object.entries(sums).filter(([, sum]) => sum !== 0)).toEqual([]);
    }),
    RUNS,
  );
});

test.each([
  ['the higher revision', { quantity: 9 }, { revision: 1 }],
  ['then more units', { amount: 900 }, { quantity: 2 }],
  ['then more money', { occurredAt: -1 }, { amount: 101 }],
  ['then the earlier time', { productId: 'B' }, { occurredAt: -1 }],
  ['then the greater product id', { attributes: { a: '1' } }, { productId: 'B' }],
  ['then more attributes', { attributes: { z: '9' } }, { attributes: { a: '1', b: '1' } }],
])('of two purchases, the one that counts has %s', (_name, ...rivals) => {
  const [loser, winner] = rivals.map(({ revision, occurredAt = 0, attributes, ...stated }) => ({
    type: 'purchase',
    revision,
    occurredAt,
    attributes,
    lines: [{ productId: 'A', quantity: 1, amount: 100, ...stated }],
  }));
  expect(fold([loser, winner])).toEqual(fold([winner]));
});
