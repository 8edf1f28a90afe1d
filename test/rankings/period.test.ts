import { expect, test } from 'vitest';
import { parsePeriod, previousRange } from '../../shared/rankings/read/period.js';
import { isoDate } from '../../shared/runtime/events/time-zone.js';

const SUNDAY = Date.parse('2024-03-03') / 86_400_000;
const text = ({ from, to }) => `${isoDate(from)} ${isoDate(to)}`;

test.each([
  ['today', '2024-03-03 2024-03-03', '2024-03-02 2024-03-02'],
  ['yesterday', '2024-03-02 2024-03-02', '2024-03-01 2024-03-01'],
  ['week', '2024-02-26 2024-03-03', '2024-02-19 2024-02-25'],
  ['month', '2024-03-01 2024-03-31', '2024-02-01 2024-02-29'],
  ['7d', '2024-02-26 2024-03-03', '2024-02-19 2024-02-25'],
  ['30d', '2024-02-03 2024-03-03', '2024-01-04 2024-02-02'],
  ['2026-W53', '2026-12-28 2027-01-03', '2026-12-21 2026-12-27'],
  ['1969-W01', '1968-12-30 1969-01-05', '1968-12-23 1968-12-29'],
  ['2026-01', '2026-01-01 2026-01-31', '2025-12-01 2025-12-31'],
  ['2025', '2025-01-01 2025-12-31', '2024-01-01 2024-12-31'],
  ['2024-01-01..2024-12-31', '2024-01-01 2024-12-31', '2022-12-31 2023-12-31'],
])('%s, and the period before it', (period, days, before) => {
  const range = parsePeriod(period, SUNDAY);
  expect([text(range), text(previousRange(period, range))]).toEqual([days, before]);
});

test.each([
  ['2025-W53', '2025 has no week 53'],
  ['2025-W00', '2025 has no week 0'],
  ['2024-01-01..2025-01-01', 'at most 366 days'],
  ['2024-01-02..2024-01-01', 'ends before it starts'],
  ...['2025-02-29', '2025-13', '', 'lately', '9999-W52', '20250101', '2024-01-01..'].map((period) => [
    period,
    'must be all, today',
  ]),
])('"%s" is refused', (period, message) => {
  expect(() => parsePeriod(period, SUNDAY)).toThrow(message);
});
