import { describe, expect, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { readRanking } from '../support/compare.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { rankingOf, recount } from '../support/recount.js';
import { history, ZONES } from './histories.js';
import { shop } from './shop.js';

// Written out, so that the product's own reading of a period is checked too.
const PERIODS = {
  all: [null, null],
  '2024-12-31': ['2024-12-31', '2024-12-31'],
  '2025-01-01': ['2025-01-01', '2025-01-01'],
  '2025-03-09': ['2025-03-09', '2025-03-09'],
  '2024-W52': ['2024-12-23', '2024-12-29'],
  '2025-W01': ['2024-12-30', '2025-01-05'],
  '2025-03': ['2025-03-01', '2025-03-31'],
  2024: ['2024-01-01', '2024-12-31'],
  '2024-12-29..2025-03-10': ['2024-12-29', '2025-03-10'],
};
const QUERIES = Object.keys(PERIODS).flatMap((period) =>
  ['units', 'revenue'].flatMap((by) =>
    [false, true].map((includeDelisted) => ({ period, by, includeDelisted })),
  ),
);

async function expectRecount(client, events, queries) {
  for (const [sellerId, seller] of recount(events, (id) => ZONES[id])) {
    for (const query of queries) {
      const [from, to] = PERIODS[query.period];
      const rows = rankingOf(seller, { ...query, from, to });
      expect(await readRanking(client, sellerId, query), JSON.stringify({ sellerId, query })).toEqual({
        rows,
        from,
        to,
      });
    }
  }
}

describe.each(TARGETS)('on %s', (target) => {
  test.each([1, 2, 3, 4, 5, 6])(
    'every period equals the recount of shuffled, repeated history %i',
    async (seed) => {
      const random = seeded(seed + (target === 'cluster' ? 100 : 0));
      const { client, apply, work } = await shop(target);
      work(purchaseJobs);
      for (const [sellerId, zone] of Object.entries(ZONES)) await client.setTimeZone(sellerId, zone);

      const events = history(random, 600);
      const arrivals = random.shuffle(
        events.flatMap((event) => Array(random.pick([1, 1, 2, 3])).fill(event)),
      );
      // Read after every round, so that later writes must keep cached rankings current.
      const watched = random.shuffle(QUERIES).slice(0, 6);
      const sent = [];
      while (arrivals.length > 0) {
        const jobs = [];
        for (let n = random.int(1, 8); n > 0 && arrivals.length > 0; n--) {
          const batch = arrivals.splice(0, random.pick([1, 1, 5, 30, 120]));
          sent.push(...batch);
          jobs.push(apply(batch));
          await new Promise(setImmediate);
        }
        expect((await Promise.all(jobs)).flat()).toEqual([]);
        await expectRecount(client, sent, watched);
      }
      await expectRecount(client, events, QUERIES);
    },
  );
});
