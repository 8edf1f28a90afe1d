import { expect, test } from 'vitest';
import { rankingCsv } from '../../shared/rankings/read/csv.js';
import { importReleased } from '../support/released.js';

const TEXTS = [
  'tea',
  '',
  ' a ',
  'a,b',
  'a"b',
  '"',
  'a\nb',
  'a\rb',
  'a\r\nb',
  '\ra',
  '=1,2',
  '-1',
  '＠a',
  'a;é',
];

test('a ranking gives the CSV that it gave in the release', async () => {
  const released = await importReleased('shared/rankings/csv.js');
  const all = [...TEXTS, null].map((name, at) => ({
    rank: at + 1,
    productId: name || 'p',
    name,
    units: 3 - at,
    revenue: 1234 - 200 * at,
  }));
  for (const items of [all, []]) {
    for (const decimals of [0, 2]) {
      expect(rankingCsv({ items }, decimals)).toBe(released.rankingCsv({ items }, decimals));
    }
  }
});
