import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_BACKLOG, MAX_BATCHES_IN_FLIGHT, Outbox } from '../../../cli/outbox.js';
import { adopt } from '../../../shared/client/prepare.js';
import { purchaseJobs } from '../../../shared/rankings/jobs.js';
import { purchase } from '../../rankings/events.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { runCli, spawnCli } from '../../support/processes.js';
import { writeFiles } from './files.js';
import { csv } from './read.js';

const FLAGS =
  '--order Order --time Date --product SKU --quantity Quantity --price Price --seller-id 123'.split(' ');
const orders = (...rows: string[]) => csv().replace('Qty', 'Quantity') + rows.join('\n');
const EXAMPLE = ['examples/orders.csv', ...FLAGS, '--name', 'Product', '--where', 'SKU!=POST'];
const OTHERS_JOB = { name: 'cancel', data: { sellerId: 'other', orderId: '1' } };

async function shop(target = 'standalone', { working = true } = {}) {
  const fleet = await testFleet(target);
  if (working) fleet.work(purchaseJobs);
  return {
    ...fleet,
    load: (content, ...flags) => runCli(['import', '-', ...FLAGS, '--wait', ...flags], fleet.env, content),
    start(content) {
      const running = spawnCli(
        ['import', ...writeFiles({ 'a.csv': content }), ...FLAGS, '--wait'],
        fleet.env,
      );
      onTestFinished(async () => void (await running.stop()));
      return running;
    },
    async top(period = 'all') {
      const { items } = await fleet.client.top('123', { period });
      return items.map(({ productId, units, revenue }) => `${productId}×${units}=${revenue}`);
    },
  };
}

test.each(TARGETS)('the example is imported, and again changes nothing (%s)', async (target) => {
  const { env, top } = await shop(target);
  for (const ending of [
    '7 new, 0 unchanged, 0 warned of This import fixes the time zone of 1 seller ("123") as UTC. Applied.',
    '0 new, 7 unchanged, 0 warned of Nothing changed.',
  ]) {
    const result = await runCli(['import', ...EXAMPLE, '--cancel-where', 'Status=cancelled', '--wait'], env);
    expect(result.status).toBe(0);
    expect(result.stdout.replace(/\s+/g, ' ')).toBe(
      `Rows 10 Orders 4 Credits 1 Cancels 1 Sellers 1 Dates 2025-12-01 to 2025-12-04 Dropped 2 rows, by --where Rejected 0 Events ${ending} `,
    );
    expect(await top()).toEqual([
      'TEA-GREEN×9=5850',
      'TEA-BLACK×5=2900',
      'MUG-BLUE×2=2200',
      'POT-IRON×1=4800',
    ]);
  }
});

test('a fixed file gives the right totals, and --revision corrects downwards', async () => {
  const { load, top } = await shop();
  const file = (quantity) =>
    orders(`1,2024-03-01,A,${quantity},1`, '1,2024-03-02,B,2,1', '1,2024-03-03,B,-1,1');
  expect(await load(gzipSync(file('five')))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('standard input, line 2: column "Quantity": "five" is not a number\n'),
  });
  expect(await top()).toEqual(['B×1=100']);
  expect((await load(file(5))).status).toBe(0);
  expect([await top('2024-03-01'), await top('2024-03-02')]).toEqual([['A×5=500', 'B×2=200'], []]);
  await load(file(3), '--revision', '1');
  expect(await top()).toEqual(['A×3=300', 'B×1=100']);
});

test("--time-zone sets a new seller's zone, which later imports use and keep", async () => {
  const { load, top, client } = await shop();
  await load(orders('1,2024-03-01 23:30,A,1,1'), '--time-zone', 'Asia/Shanghai');
  await load(orders('2,2024-03-01 23:30,B,2,1'));
  await load(orders('3,2024-03-01 23:30,C,3,1'), '--time-zone', 'UTC');
  expect((await client.seller('123')).timeZone).toBe('Asia/Shanghai');
  expect([await top('2024-03-01'), await top('2024-03-02')]).toEqual([['B×2=200', 'A×1=100'], ['C×3=300']]);
});

test('the summary tells of zones that it fixes, cannot set, or that the offsets contradict', async () => {
  const { load } = await shop();
  const file = orders('1,2024-03-01 19:00 -0600,A,1,1', '2,2024-03-02 19:00Z,A,1,1');
  const right = await load(file, '--dry-run', '--time-zone', 'America/Chicago');
  expect(right.stdout).toContain('fixes the time zone of 1 seller ("123") as America/Chicago');
  expect(right.stdout).not.toMatch(/disagree|could not/);
  expect((await load(file)).stdout).toMatch(/1 row \("-06:00"\) disagree with UTC.*fixes .* as UTC/s);
  const late = await load(file, '--time-zone', 'America/Chicago');
  expect(late.stdout).toMatch(/could not set the zone of 1 seller \("123"\).* UTC\.\nNothing changed/);
});

test('an import of nothing but rejected rows says so', async () => {
  const { load } = await shop('standalone', { working: false });
  const { status, stdout } = await load(orders('1,someday,A,1,1'));
  expect([status, stdout]).toEqual([2, expect.stringMatching(/\nNothing was imported\.\n$/)]);
});

test('a discount that loses to an earlier import is pointed out', async () => {
  const { env, top } = await shop();
  const load = (discount, ...flags) =>
    runCli(
      ['import', '-', '--seller-id', '123', '--wait', ...flags],
      env,
      `Name,Created at,Discount Amount,Lineitem sku,Lineitem quantity,Lineitem price\n#1,2024-03-01,${discount},A,1,5\n`,
    );
  await load(0);
  const lost = await load(2);
  expect(lost.stdout).toMatch(/could not change 1 order \("#1"\).*--revision/s);
  expect(lost.stderr).toContain('line 2: warning: ');
  expect(await top()).toEqual(['A×1=500']);
  expect((await load(2, '--revision', '1')).stdout).not.toContain('could not change');
  expect(await top()).toEqual(['A×1=300']);
});

test("it names the orders that a shop's higher revision keeps it from changing", async () => {
  const { env, top, client } = await shop();
  const delivered = (orderId) => ({
    ...{ type: 'purchase', sellerId: '123', orderId, revision: 99, occurredAt: '2024-03-01T00:00:00Z' },
    lines: [{ productId: 'A', quantity: 1, amount: 500 }],
  });
  await (await client.send(['#1', '#2'].map(delivered))).wait();
  const { stdout } = await runCli(
    ['import', '-', '--seller-id', '123', '--wait'],
    env,
    'Name,Created at,Financial Status,Lineitem sku,Lineitem quantity,Lineitem price\n#1,2024-03-01,paid,A,1,5\n#2,2024-03-01,refunded,A,1,5\n',
  );
  expect(stdout).toMatch(/could not change 1 order \("#2"\).*reading the shop/);
  expect(await top()).toEqual(['A×2=1000']);
});

test('a flag that takes one value is refused a second', async () => {
  const { status, stderr } = await runCli(['import', ...EXAMPLE, '--quantity', 'Price', '--dry-run'], {});
  expect([status, stderr]).toEqual([
    1,
    expect.stringContaining("'--quantity <column>' may be given only once"),
  ]);
});

describe('an order whose rows are in two exports', () => {
  const march = ['1,2024-03-10,A,2,3'];
  const exchange = ['1,2024-04-02,A,-1,3', '1,2024-04-02,B,1,3'];
  const replacement = ['1,2024-04-02,A,-1,3', '1,2024-04-02,A,1,3'];
  const EXCHANGED = ['A×1=300', 'B×1=300'];

  test.each([
    ['an exchange after it', [march, exchange, [...march, ...exchange]], EXCHANGED],
    ['an exchange before it', [exchange, march, [...march, ...exchange], march], EXCHANGED],
    ['a replacement before it', [replacement, ['1,2024-03-10,A,1,3'], replacement], ['A×1=300']],
    ['a replacement before both', [replacement, [...march, ...replacement], march], ['A×2=600']],
    ['an exchange with it', [[...exchange, ...march], march, exchange], EXCHANGED],
    ['a replacement after it', [march, replacement, replacement], ['A×2=600']],
  ])('counts whole, with %s', async (_name, calls, expected) => {
    const { load, top } = await shop();
    for (const rows of calls) expect(await load(orders(...rows))).toMatchObject({ status: 0, stderr: '' });
    expect((await top()).sort()).toEqual(expected);
  });

  test("an exchange that is counted within the order's own purchase is not counted again", async () => {
    const { load, top, client } = await shop();
    const [a, b] = ['A', 'B'].map((productId) => ({ productId, quantity: 1, amount: 300 }));
    const events = [
      { type: 'purchase', orderId: '1', occurredAt: '2024-03-10T00:00:00Z', lines: [a, a, b] },
      { type: 'credit', creditId: '1@2024-04-02', occurredAt: '2024-04-02T00:00:00Z', lines: [a] },
    ];
    await (await client.send(events.map((event) => ({ ...event, sellerId: '123' })))).wait();
    for (const rows of [[...march, ...exchange], exchange])
      expect((await load(orders(...rows))).stdout).toContain('Nothing changed.');
    expect((await top()).sort()).toEqual(EXCHANGED);
  });

  test('a higher revision of a replacement leaves the first sale', async () => {
    const { load, top } = await shop();
    await load(orders('1,2024-03-10,A,1,3'));
    await load(orders(...replacement), '--revision', '1');
    expect([await top(), await top('2024-03')]).toEqual([['A×1=300'], ['A×1=300']]);
  });

  test('a sale counts once, with or without the negative row beside it', async () => {
    const { load, top } = await shop();
    await load(orders(...march));
    const file = orders(...exchange, '7,2024-04-02,C,2,1', '7,2024-04-02,DEPOSIT,-1,1');
    await load(file);
    expect((await load(file, '--where', 'Quantity!=-*')).stdout).toContain('Nothing changed.');
    expect(await top()).toEqual(expect.arrayContaining([...EXCHANGED, 'C×2=200']));
  });

  test("a till's equal receipts are told apart by day, and daily numbers keep what is counted", async () => {
    const { load, top } = await shop();
    const day = (time) => ['1,T,A,1,1', '2,T,A,1,1', '3,T,A,-1,1'].map((row) => row.replace('T', time));
    const [first, second] = [day('2024-03-01 09:30'), day('2024-03-02 09:00')];
    await load(orders(...second));
    const { status, stdout, stderr } = await load(orders(...first));
    expect([status, stderr]).toEqual([1, expect.stringContaining('--order-numbers daily')]);
    expect(stdout + stderr).not.toContain('--revision');
    expect((await load(orders(...first, ...second), '--order-numbers', 'daily')).status).toBe(0);
    expect([await top('2024-03-01'), await top('2024-03-02')]).toEqual([['A×1=100'], ['A×1=100']]);
  });

  test("a till's next day, under the same numbers, stops before it replaces anything", async () => {
    const { load, top } = await shop();
    await load(orders('1,2024-03-01,A,1,1', '2,2024-03-01,A,1,1'));
    const next = orders(...[1, 2, 3].map((number) => `${number},2024-03-02,B,2,1`));
    expect(await load(next)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--order-numbers daily'),
    });
    await load(next, '--order-numbers', 'daily');
    expect(await top()).toEqual(['B×6=600', 'A×2=200']);
  });
});

describe('returns of one order on two dates', () => {
  const march = ['1,2024-03-10,A,9,1', '1,2024-03-12,A,-1,1'];
  const april = ['1,2024-04-02,A,-3,1'];
  const both = [...march, ...april];
  /** A credit under the order's own id, as an upstream service may send it. */
  const summed = (date, quantity) => ({
    type: 'credit',
    sellerId: '123',
    creditId: '1',
    occurredAt: `${date}T00:00:00Z`,
    lines: [{ productId: 'A', quantity, amount: 100 * quantity }],
  });
  async function shopWith(credits, target?) {
    const { load, top, client } = await shop(target);
    const sale = { ...summed('2024-03-10', 9), type: 'purchase', creditId: undefined, orderId: '1' };
    if (credits.length > 0) await (await client.send([sale, ...credits])).wait();
    return {
      load: async (rows, ...flags) => (await load(orders(...rows), ...flags)).stdout,
      totals: async () => [...(await top()), ...(await top('2024-03'))],
    };
  }
  const RIGHT = ['A×5=500', 'A×8=800'];

  test.each([[[march, april]], [[april, march]], [[both, april]]])(
    'each counts on its own day (%#)',
    async (calls) => {
      const { load, totals } = await shopWith([]);
      for (const rows of calls) await load(rows);
      expect(await totals()).toEqual(RIGHT);
    },
  );

  test.each(TARGETS)("a later one adds to a credit under the order's id (%s)", async (target) => {
    const { load, totals } = await shopWith([summed('2024-03-12', 1)], target);
    await load(both);
    expect(await totals()).toEqual(RIGHT);
  });

  test('those that were summed change only with --revision', async () => {
    const { load, totals } = await shopWith([summed('2024-03-12', 4)]);
    expect(await load(both)).toContain('Nothing changed.');
    expect(await load(april)).toMatch(/returns of 1 order \("1"\).*--revision/);
    expect((await totals())[0]).toBe('A×5=500');
    await load(both, '--revision', '1');
    expect(await load(both)).not.toContain('miscounted');
    expect(await totals()).toEqual(RIGHT);
  });

  test('an earlier one that a later one has replaced there counts again', async () => {
    const { load, totals } = await shopWith([summed('2024-03-12', 1), summed('2024-04-02', 3)]);
    await load(both);
    expect(await totals()).toEqual(RIGHT);
  });
});

test('a dry run and an ambiguous file write nothing', async () => {
  const { load, keys, store } = await shop('standalone', { working: false });
  const dry = await load(orders('1,2024-03-01 08:00,A,2,1.50'), '--dry-run', '--time-zone', 'Asia/Shanghai');
  expect(dry.stdout).toMatch(/2 +purchase +123 +1 +2024-03-01 00:00:00 +A +2 +3\.00\n/);
  const stopped = await load(
    orders('1,2024-03-01,A,1,1', '2,01/02/2024,A,1,1'),
    '--time-zone',
    'Asia/Shanghai',
  );
  expect(stopped).toMatchObject({ status: 1, stderr: expect.stringContaining('--date-format') });
  expect([await keys(), await store.queue('purchase').count()]).toEqual([[], 0]);
});

test('a dry run needs no Redis', async () => {
  const env = { ORDERTALLY_HOME: dirname(writeFiles({ empty: '' })[0]), CURRENCY_DECIMALS: '3' };
  const { status, stdout } = await runCli(['import', ...EXAMPLE, '--dry-run'], env);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/TEA-GREEN.* 26\.000\n.*nothing was written/s)]);
});

test('with no worker, sending stops at a bounded backlog', async () => {
  const { store, work, top } = await shop('standalone', { working: false });
  const warn = vi.fn();
  const outbox = new Outbox(store, { warn });
  const count = MAX_BATCHES_IN_FLIGHT + 2;
  const sending = (async () => {
    for (let n = 0; n < count; n++) {
      const event = purchase(`${n}`, { A: 1 }, { sellerId: '123', occurredAt: '2024-03-01T00:00:00Z' });
      await outbox.send([{ prepared: adopt(event), place: `line ${n}` }]);
    }
    await outbox.finish(true);
  })();
  await expect
    .poll(() => warn.mock.calls)
    .toEqual([[expect.stringContaining('No purchase worker is running')]]);
  expect(await store.queue('purchase').count()).toBe(MAX_BATCHES_IN_FLIGHT);

  work(purchaseJobs);
  await sending;
  expect(await top()).toEqual([expect.stringContaining(`A×${count}=`)]);
});

test('one that is killed between batches is completed by running it again', async () => {
  const { start, load, store, work, top } = await shop('standalone', { working: false });
  const queue = store.queue('purchase');
  // That leaves room for the first batch alone.
  await queue.addBulk(Array(MAX_BACKLOG - 1).fill(OTHERS_JOB));
  const content = orders(...Array.from({ length: 1500 }, (_, n) => `${n},2024-03-01,A,1,1`));
  const first = start(content);
  await first.printed(/No purchase worker is running/);
  expect(await queue.count()).toBe(MAX_BACKLOG);
  await first.stop('SIGKILL');

  work(purchaseJobs);
  await expect.poll(top).toEqual(['A×1000=100000']);
  expect((await load(content)).status).toBe(0);
  expect(await top()).toEqual(['A×1500=150000']);
});

test("it gives way to other producers' backlog, and says that the queue is paused", async () => {
  const { start, store, work, top } = await shop('standalone', { working: false });
  const queue = store.queue('purchase');
  await queue.pause();
  await queue.addBulk(Array(MAX_BACKLOG).fill(OTHERS_JOB));
  const running = start(orders('1,2024-03-01,A,1,1'));
  await running.printed(/The purchase queue is paused/);
  expect(await queue.count()).toBe(MAX_BACKLOG);

  work(purchaseJobs);
  await queue.resume();
  expect((await running.ended).status).toBe(0);
  expect(await top()).toEqual(['A×1=100']);
});
