import { expect, test } from 'vitest';
import { findFailed, groupFailed, reasonMatches } from '../../shared/operations/failed-jobs.js';
import { testFleet } from '../support/fleet.js';
import { storeFailed } from './failures.js';

const grouped = (reasons) =>
  groupFailed(reasons.map((reason, n) => ({ queue: 'vote', id: `${n}`, failedAt: n, reason })));

test('a group keeps what its reasons share, and its pattern selects each of them', async () => {
  const kinds = {
    'lines[*].quantity: must be from 0 to 10000000': [0, 12].map(
      (n) => `lines[${n}].quantity: must be from 0 to 10000000`,
    ),
    'the day * is sealed': ['the day 2024-07-01 is sealed', 'the day 2025-01-02 is sealed'],
    'no article * came': ['no article "a \\"b\\"" came', 'no article "tea" came'],
    'timed out after 30000 ms': ['timed out after 30000 ms'],
    'timed out after * ms': ['timed out after * ms'],
  };
  const groups = await grouped(Object.values(kinds).flat());
  expect(groups.map(({ reason, count }) => [reason, count])).toEqual(
    Object.entries(kinds).map(([pattern, reasons]) => [pattern, reasons.length]),
  );
  for (const [pattern, reasons] of Object.entries(kinds)) {
    for (const reason of reasons) expect(reasonMatches(reason, pattern)).toBe(true);
  }
  expect(reasonMatches('the day is sealed', 'sealed*day')).toBe(false);
});

test('reasons with nothing in common share one last group', async () => {
  const groups = await grouped(Array.from({ length: 450 }, (_, n) => 'x'.repeat(n + 1)));
  expect(groups).toHaveLength(201);
  expect(groups[0]).toMatchObject({ reason: '*', count: 250, firstFailedAt: 200, exampleId: '449' });
});

test('a listing meets each job once, while older ones are trimmed and many share a millisecond', async () => {
  const { store, redis } = await testFleet();
  const jobs = Array.from({ length: 2500 }, (_, n) => ({
    id: `j${`${n}`.padStart(4, '0')}`,
    reason: 'bad',
    failedAt: n < 300 ? 1000 + n : n < 1700 ? 2000 : 3000 + n,
  }));
  await storeFailed(store, 'vote', jobs);
  const met = [];
  for await (const { id } of findFailed(store, {})) {
    if (met.push(id) === 400) await redis.zremrangebyrank(store.queue('vote').toKey('failed'), 0, 199);
  }
  expect(met).toEqual(jobs.map(({ id }) => id));
});
