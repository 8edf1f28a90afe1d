import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SCHEMAS } from '../../shared/queues.js';
import { parseEvent } from '../../shared/runtime/events/events.js';
import { matchesParts } from '../../shared/runtime/events/fields.js';
import { dayIn, isoDate } from '../../shared/runtime/events/time-zone.js';

const line = { productId: 'A', quantity: 1 };
const parse = (change) =>
  parseEvent(SCHEMAS, { type: 'purchase', sellerId: 's', orderId: 'o', lines: [line], ...change });

test.each([
  [{ sellerId: undefined }, 'sellerId', 'is required'],
  [{ sellerId: true }, 'sellerId', 'must be a string or an integer'],
  [{ sellerId: 2 ** 53 }, 'sellerId', 'not a safe integer'],
  [{ sellerId: 1.5 }, 'sellerId', 'not a safe integer'],
  [{ orderId: '茶'.repeat(86) }, 'orderId', 'at most 256 bytes'],
  [{ orderId: '\ud83d' }, 'orderId', 'well-formed'],
  [{ type: 'constructor' }, 'type', 'must be one of purchase'],
  [{ lines: [] }, 'lines', '1 to 2000'],
  [{ lines: Array(2001).fill(line) }, 'lines', '1 to 2000'],
  [{ lines: [line, { ...line, quantity: -1 }] }, 'lines[1].quantity', 'from 0 to 10000000'],
  [{ lines: [{ ...line, quantity: '1' }] }, 'lines[0].quantity', 'from 0 to 10000000'],
  [{ lines: [{ ...line, amount: 29.9 }] }, 'lines[0].amount', 'must be an integer'],
  [{ lines: [{ ...line, amount: 1e20 }] }, 'lines[0].amount', 'must be an integer'],
  [{ revision: 1 }, 'occurredAt', 'required with a revision'],
  [{ occurredAt: '2024-07-01T12:00:00' }, 'occurredAt', 'with an offset'],
  [{ occurredAt: '2023-02-29T12:00:00Z' }, 'occurredAt', 'RFC 3339'],
  [{ occurredAt: '2024-07-01T24:00:00Z' }, 'occurredAt', 'RFC 3339'],
  [{ occurredAt: '2024-13-01 12:00:00Z' }, 'occurredAt', 'RFC 3339'],
  [{ occurredAt: '2024-07-01 12:00:00+25:00' }, 'occurredAt', 'RFC 3339'],
  [{ occurredAt: '0001-01-01T00:00:00Z' }, 'occurredAt', 'before 1900'],
  [{ occurredAt: '0001-01-01 00:00:00Z' }, 'occurredAt', 'before 1900'],
  [
    { occurredAt: new Date(Date.now() + 25 * 3_600_000).toISOString() },
    'occurredAt',
    'more than a day ahead',
  ],
])('fault %#: %s names %s', (change, field, message) => {
  expect(parse(change).issues).toEqual([{ field, message: expect.stringContaining(message) }]);
});

test('a huge array of bad lines is refused for its length, without a look at each', () => {
  expect(parse({ lines: Array(100_000).fill({}) }).issues).toHaveLength(1);
});

test.each([
  ['2024-07-01T12:00:00.123999+05:45', '2024-07-01T06:15:00.123Z'],
  ['2024-02-29t12:00:00z', '2024-02-29T12:00:00.000Z'],
  ['2024-07-01 12:00:00.5-07:00', '2024-07-01T19:00:00.500Z'],
  ['2016-12-31T23:59:60Z', '2016-12-31T23:59:59.999Z'],
])('%s is %s', (occurredAt, instant) => {
  expect(parse({ occurredAt }).event.occurredAt).toBe(Date.parse(instant));
});

test('null counts as absent, and an id of 256 bytes fits', () => {
  const { event } = parse({
    orderId: 'é'.repeat(128),
    revision: null,
    occurredAt: null,
    lines: [{ ...line, amount: null, name: null }],
  });
  expect(event).toBeDefined();
});

test.each(['America/Santiago', 'Australia/Lord_Howe', 'Pacific/Apia'])(
  'days in %s agree with Intl all through 2011',
  (timeZone) => {
    const format = new Intl.DateTimeFormat('sv', { timeZone });
    const times = Array.from(
      { length: 366 * 48 },
      (_, n) => Date.UTC(2011, 0, 1) + n * 1_800_000 - (n % 3 === 0 ? 1 : 0),
    );
    expect(times.filter((time) => isoDate(dayIn(timeZone, time)) !== format.format(time))).toEqual([]);
  },
);

test('of a long order, the first ten bad lines are named', () => {
  const lines = Array.from({ length: 2000 }, (_, n) => (n < 1500 ? line : { productId: 'A' }));
  expect(parse({ lines }).issues.map(({ field }) => field)).toEqual(
    Array.from({ length: 10 }, (_, n) => `lines[${1500 + n}].quantity`),
  );
});

test('a pattern with stars matches what its regular expression does', () => {
  const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  const agrees = (pattern, id) =>
    matchesParts(pattern.split('*'), id) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(id);
  fc.assert(fc.property(text('ab*'), text('ab'), agrees), { seed: 1, numRuns: 3000 });
});
