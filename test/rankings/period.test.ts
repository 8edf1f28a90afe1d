import fc from 'fast-check';
import { expect, test } from 'vitest';
import { datesOf, parsePeriod, resolvePeriod } from '../../shared/rankings/read/period.js';
import { isoDate } from '../../shared/runtime/events/time-zone.js';

const SUNDAY = Date.parse('2024-03-03') / 86_400_000;
const text = ({ from, to }) => `${isoDate(from)} ${isoDate(to)}`;
const spans = (period, compare, today = SUNDAY) =>
  Object.values(resolvePeriod(period, compare, 'UTC', today * 86_400_000)).map(text);

test.each([
  ['today', '2024-03-03 2024-03-03', '2024-03-02 2024-03-02'],
  ['yesterday', '2024-03-02 2024-03-02', '2024-03-01 2024-03-01'],
  ['week', '2024-02-26 2024-03-03', '2024-02-19 2024-02-25'],
  ['month', '2024-03-01 2024-03-31', '2024-02-01 2024-02-29'],
  ['7d', '2024-02-26 2024-03-03', '2024-02-19 2024-02-25'],
  ['30d', '2024-02-03 2024-03-03', '2024-01-04 2024-02-02'],
  ['3d', '2024-03-01 2024-03-03', '2024-02-27 2024-02-29'],
  ['2026-Q1', '2026-01-01 2026-03-31', '2025-10-01 2025-12-31'],
  ['2026-W53', '2026-12-28 2027-01-03', '2026-12-21 2026-12-27'],
  ['1969-W01', '1968-12-30 1969-01-05', '1968-12-23 1968-12-29'],
  ['2026-01', '2026-01-01 2026-01-31', '2025-12-01 2025-12-31'],
  ['2025', '2025-01-01 2025-12-31', '2024-01-01 2024-12-31'],
  ['2024-01-01..2024-12-31', '2024-01-01 2024-12-31', '2022-12-31 2023-12-31'],
])('%s, and the period before it', (period, days, before) => {
  expect(spans(period, true)).toEqual([days, before]);
});

test.each([
  ['month', 'sofar', SUNDAY, '2024-02-01 2024-02-03'],
  ['month', 'sofar', SUNDAY + 27, '2024-02-01 2024-02-29'],
  ['week', 'sofar', SUNDAY + 2, '2024-02-26 2024-02-27'],
  ['2024-02', 'sofar', SUNDAY, '2024-01-01 2024-01-31'],
  ['2024-02', 'year', SUNDAY, '2023-02-01 2023-02-28'],
  ['2024-02-29', 'year', SUNDAY, '2023-02-28 2023-02-28'],
  ['year', 'year', SUNDAY, '2023-01-01 2023-03-03'],
])('%s with compare=%s', (period, compare, today, before) => {
  expect(spans(period, compare, today)[1]).toBe(before);
});

test('hours run from the start of a minute', () => {
  const dates = (compare) =>
    datesOf(resolvePeriod('24h', compare, 'Asia/Tokyo', Date.parse('2024-03-03T16:30:59Z')));
  expect(dates(true)).toMatchObject({
    from: '2024-03-03',
    to: '2024-03-04',
    since: '2024-03-02T16:30:00.000Z',
    previousSince: '2024-03-01T16:30:00.000Z',
  });
  expect(dates('year').previousSince).toBe('2023-03-02T16:30:00.000Z');
  for (const period of ['0h', '169h'])
    expect(() => resolvePeriod(period, false, 'UTC', 0)).toThrow('1 to 168 hours');
});

test('a running period has today, and is set against the one just before, or as many of its days', () => {
  const periods = fc.oneof(
    fc.constantFrom('today', 'week', 'month', 'year'),
    fc.integer({ min: 1, max: 3660 }).map((days) => `${days}d`),
  );
  const property = fc.property(periods, fc.integer({ min: 8000, max: 40_000 }), (period, today) => {
    const [whole, sofar] = [true, 'sofar'].map((compare) =>
      resolvePeriod(period, compare, 'UTC', today * 86_400_000),
    );
    expect(whole.span.from <= today && today <= whole.span.to).toBe(true);
    expect([whole.before.to + 1, sofar.before.from]).toEqual([whole.span.from, whole.before.from]);
    const passed = today === whole.span.to ? Infinity : today - whole.span.from;
    expect(sofar.before.to).toBe(Math.min(whole.before.to, whole.before.from + passed));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['2025-W53', '2025 has no week 53'],
  ['2025-W00', '2025 has no week 0'],
  ['2014-01-01..2025-01-01', 'at most 3660 days'],
  ['3661d', 'at most 3660 days'],
  ['2024-01-02..2024-01-01', 'ends before it starts'],
  ...['2025-02-29', '2025-13', '', 'lately', '0d', '2026-Q5', '9999-W52', '20250101', '2024-01-01..'].map(
    (period) => [period, 'must be all, today'],
  ),
])('"%s" is refused', (period, message) => {
  expect(() => parsePeriod(period, SUNDAY)).toThrow(message);
});
