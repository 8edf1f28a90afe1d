import { expect, test } from 'vitest';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { closeOldDays } from '../../../shared/rankings/sellers/retention.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { cancel, purchase, refund } from '../../rankings/events.js';
import { shop } from '../../rankings/shop.js';
import { TARGETS } from '../../support/fleet.js';
import { runCli } from '../../support/processes.js';
import { csv, HEADER } from './read.js';

const FLAGS = '--order Order --time Date --product SKU --quantity Qty --price Price --seller-id s'.split(' ');
const ROWS = [
  '1,2024-03-01 23:30,A,2,4.50',
  '1,2024-03-01 23:30,B,1,1.00',
  '2,2024-03-02,A,1,4.50',
  '3,2024-03-03,A,-1,4.50',
  '4,2024-03-04,VOID,1,4.50',
  '5,2024-03-05,A,1,4.50',
];

async function importer(target = 'standalone') {
  const fleet = await shop(target);
  const run = (rows, ...flags) =>
    runCli(['import', '-', ...FLAGS, '--cancel-where', 'SKU=VOID', ...flags], fleet.env, csv(...rows));
  async function check(rows, ...flags) {
    const { status, stdout } = await run(rows, '--check', ...flags);
    const found = stdout.split('\n').filter((line) => /^\w+: /.test(line));
    return { status, found: found.map((line) => line.replace(/seller "s", |standard input, /g, '')).sort() };
  }
  return { ...fleet, run, check };
}

test.each(TARGETS)(
  '--check is clean, then names what was changed, dropped and added (%s)',
  async (target) => {
    const { run, check, apply } = await importer(target);
    await run(ROWS, '--wait', '--time-zone', 'America/New_York');
    await apply([
      purchase('later', { A: 1 }),
      purchase('2', { A: 9 }, { sellerId: 'other', occurredAt: '2024-03-02T12:00:00Z' }),
    ]);
    expect(await check(ROWS)).toEqual({ status: 0, found: [] });

    const changed = [ROWS[0], '1,2024-03-01 23:30,B,1,1.01', ...ROWS.slice(3), '6,2024-03-02,A,1,4.50'];
    expect(await check(changed)).toEqual({
      status: 2,
      found: [
        'Different: order "1" (line 2): of product "B" the file has 1 for 1.01, and 1 for 1.00 is counted',
        'Extra: order "2": counted on 2024-03-02',
        'Missing: order "6" (line 7)',
      ],
    });
  },
);

test('--check finds another day, a credit, a cancel on either side and a refund', async () => {
  const { run, check, apply } = await importer();
  await run([...ROWS.filter((row) => !row.includes('VOID')), '4,2024-03-04,A,1,4.50'], '--wait');
  await apply([cancel('2'), refund('5', 'r', { A: [0, 50] }), cancel('unknown')]);
  const rows = ROWS.map((row) => row.replace('03-01 23:30', '03-02').replace('A,-1', 'A,-2'));
  expect((await check(rows)).found).toEqual([
    'Different: credit "3@2024-03-03" (line 5): of product "A" the file has -2 for -9.00, and -1 for -4.50 is counted',
    'Different: order "1" (line 2): the file has it on 2024-03-02, and it is counted on 2024-03-01',
    'Different: order "2" (line 4): of product "A" the file has 1 for 4.50, and nothing is counted (cancelled)',
    'Different: order "4" (line 6): of product "A" the file has nothing, and 1 for 4.50 is counted',
    'Different: order "5" (line 7): of product "A" the file has 1 for 4.50, and 1 for 4.00 is counted (after refunds)',
  ]);
});

test('--check writes nothing', async () => {
  const { check, keys, client } = await importer();
  const before = await keys();
  const flags = '--time-zone Asia/Tokyo --currency EUR --category SKU'.split(' ');
  expect((await check(ROWS, ...flags)).found).toHaveLength(4);
  expect(await keys()).toEqual(before);
  expect(await client.sellers()).toEqual([]);
});

test('orders on closed days, and unknown ones on sealed days, are skipped and never said to agree', async () => {
  const { run, store, units } = await importer();
  const [closed, known, open] = ['1,2024-03-01,A,1,1', '2,2024-04-01,B,1,1', '3,2024-05-01,C,1,1'];
  await run([closed, known], '--wait');
  const sealed = [Date.parse('2024-04-01') / DAY_MS];
  await store.redis.hset(sellerKeys(store.keyspace, 's').meta, 'gaps', JSON.stringify({ sealed }));
  await closeOldDays(store, Date.now() - Date.parse('2024-03-15'));

  const rows = [closed, known.replace('B,1', 'B,2'), '4,2024-04-01,D,1,1', open];
  for (const [flag, ending] of [
    ['--wait', 'Applied.'],
    ['--check', 'Not all could be compared'],
  ]) {
    const { status, stdout } = await run(rows, flag);
    expect(status).toBe(2);
    expect(stdout).toMatch(/closed: 1 order \("2024-03-01"\).*forgotten.*: 1 order \("2024-04-01"\)/s);
    expect(stdout).toContain(ending);
    expect(stdout).not.toContain('agrees');
  }
  expect(await units()).toEqual({ A: 1, B: 2, C: 1 });
});

test('importing again adds attributes and returned units with no conflict, and --check compares both', async () => {
  const { env, client, units, revenue } = await importer();
  const file = (country, back) => `${HEADER},Land,Back\n1,2024-03-01,A,3,2.00,${country},${back}\n`;
  const run = (content, ...flags) => runCli(['import', '-', ...FLAGS, ...flags], env, content);
  const more = ['--attribute', 'country=Land', '--returned', 'Back'];
  await run(file('DE', 1), '--wait');
  expect((await run(file('DE', 0), ...more, '--check')).stdout).toContain(
    'as its country the file has "DE", and nothing is counted',
  );

  expect(await run(file('DE', 1), ...more, '--wait')).toMatchObject({
    stdout: expect.stringContaining('2 new, 0 unchanged, 0 warned of'),
    stderr: '',
  });
  expect([await units(), await revenue()]).toEqual([{ A: 2 }, { A: 400 }]);
  expect((await client.order('s', '1')).attributes).toEqual({ country: 'DE' });
  expect((await run(file('DE', 1), ...more, '--check')).status).toBe(0);
  expect((await run(file('DE', 2), ...more, '--check')).stdout).toContain('has 1 for 2.00, and 2 for 4.00');

  await run(file('DE', 0), ...more, '--wait', '--revision', '1');
  expect(await units()).toEqual({ A: 3 });
});
