import { expect, test } from 'vitest';
import { rankingTable } from '../../cli/read/tables.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { runCli } from '../support/processes.js';

test('top prints a table, JSON or CSV, and purge empties it', async () => {
  const { apply, env, client } = await shop();
  await apply(purchase('o1', { A: [1200, 5], B: [1, 299] }));
  const top = async (...flags) => (await runCli(['top', 's', ...flags], env)).stdout;

  expect(await top('--period', '2024-07')).toMatch(
    /2024-07-01 to 2024-07-31 \(UTC\).*\n1 {2}A +1,200 +0\.05\n2 {2}B +1 +2\.99\n$/s,
  );
  expect(JSON.parse(await top('--json', '--by', 'revenue'))).toEqual(
    await client.top('s', { by: 'revenue' }),
  );
  expect(await top('--csv', '--limit', '1')).toBe('rank,productId,name,units,revenue\n1,A,,1200,5\n');
  expect(await runCli(['top', 's', '--limit', '1001'], env)).toMatchObject({
    status: 1,
    stderr: 'ordertally: limit: must be an integer from 1 to 1000\n',
  });

  expect((await runCli(['purge', 's'], env)).stdout).toBe('Purged seller s\n');
  expect(await top()).toBe('Seller s, all time: no product has units above 0\n');
});

test('on a terminal the table has bars, lines up wide letters and passes on no control codes', () => {
  const items = [
    { rank: 1, productId: '绿茶', name: '\x1b[2J', units: 40, revenue: 2 ** 53 - 1 },
    { rank: 2, productId: 'B', name: null, units: 3, revenue: -1 },
  ];
  expect(rankingTable({ sellerId: 's', by: 'units', total: 2, items }, 2, true).split('\n').slice(3)).toEqual(
    [
      `1  绿茶     \ufffd[2J     40  90,071,992,547,409.91  ${'█'.repeat(20)}`,
      '2  B                  3                  -0.01  █▌',
    ],
  );
});
