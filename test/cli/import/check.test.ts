import { expect, test } from 'vitest';
import { sweep } from '../../../shared/rankings/sellers/retention.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { cancel, purchase, refund } from '../../rankings/events.js';
import { shop } from '../../rankings/shop.js';
import { TARGETS } from '../../support/fleet.js';
import { runCli } from '../../support/processes.js';
import { csv } from './read.js';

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

test('--check writes nothing, and passes sealed days by', async () => {
  const { run, check, keys, store, client } = await importer();
  const before = await keys();
  const flags = '--time-zone Asia/Tokyo --currency EUR --category SKU'.split(' ');
  expect((await check(ROWS, ...flags)).found).toHaveLength(4);
  expect(await keys()).toEqual(before);
  expect(await client.sellers()).toEqual([]);

  await run(ROWS.slice(2, 3), '--wait');
  await sweep(store, { ordersMs: DAY_MS, boardsMs: 9 * DAY_MS }, Date.now() + 2 * DAY_MS);
  await run(ROWS, '--wait');
  expect(await run(ROWS, '--check')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Sealed +1 order/),
  });
});
