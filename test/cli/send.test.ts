import { describe, expect, test } from 'vitest';
import { parseEventText } from '../../shared/client/event-text.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { testFleet } from '../support/fleet.js';
import { runCli } from '../support/processes.js';

const sale = (orderId, productId = 'A', quantity = 1) => ({
  type: 'purchase',
  sellerId: '123',
  orderId,
  lines: [{ productId, quantity }],
});
const ndjson = (events) => events.map((event) => JSON.stringify(event)).join('\n');
const indented = (value) => JSON.stringify(value, null, 2);

describe('event text', () => {
  const [a, b] = [sale('1'), sale('2')];

  test.each([
    ['one event', JSON.stringify(a), { events: [a] }],
    ['an indented array with a mark', `\uFEFF${indented([a, b])}`, { events: [a, b] }],
    [
      'NDJSON with blank lines',
      `\r\n${ndjson([a])}\r  \n${ndjson([b])}\n`,
      { events: [a, b], lines: [2, 4] },
    ],
    ['an array on a line', ndjson([[a, b], a]), { events: [a, b, a], lines: [1, 1, 2] }],
    ['indented events', `${indented(a)}\n\n${indented(b)}\n`, { events: [a, b], lines: [1, 13] }],
    ['indented arrays', `${indented([a, b])}\n${indented([a])}\n`, { events: [a, b, a] }],
    ['nothing', ' \n', { events: [] }],
  ])('%s', (_name, text, expected) => {
    expect(parseEventText(text)).toMatchObject(expected);
  });

  test.each([
    [
      '{"a":1}\n{"token":secret}\n{}\n{"token":"secret"',
      /^line 2 is not valid JSON; line 4 is not valid JSON$/,
    ],
    ['{\n  "a": 1,\n  "token": "secret",\n}', /^line 4 is not valid JSON; send one event[a-z, ]+$/],
    ['\n[\n{"token": secret}\n]', /^line 3 is not valid JSON; send one event[a-z, ]+$/],
    ['[\n  {"token": "secret"},\n]', /^line 3 is not valid JSON; send one event[a-z, ]+$/],
    ['\n[\n', /^the text from line 2 is not valid JSON/],
  ])('a fault names its line and quotes nothing (%#)', (text, message) => {
    expect(() => parseEventText(text)).toThrow(message);
  });
});

describe('send', () => {
  const units = async (client) => (await client.top('123')).items.map((item) => [item.productId, item.units]);

  test('--wait returns once a file is applied', async () => {
    const { env, work, client } = await testFleet();
    work(purchaseJobs);
    const { status, stdout } = await runCli(['send', 'examples/events.ndjson', '--wait'], env);
    expect([status, stdout]).toEqual([0, 'Applied 5 events\n5 new, 0 unchanged, 0 warned of\n']);
    expect(Object.fromEntries(await units(client))).toEqual({
      'TEA-GREEN': 4,
      'TEA-BLACK': 2,
      'MUG-BLUE': 1,
    });
  });

  test('--wait counts what changed nothing, and prints the warnings', async () => {
    const { env, work } = await testFleet();
    work(purchaseJobs);
    const first = { ...sale('1', 'A', 5), occurredAt: '2024-03-01T10:00:00Z' };
    await runCli(['send', '--wait'], env, ndjson([first]));
    const again = await runCli(
      ['send', '--wait'],
      env,
      ndjson([first, { ...first, lines: [{ productId: 'A', quantity: 5, price: 9 }] }]),
    );
    expect([again.status, again.stdout]).toEqual([0, 'Nothing changed\n0 new, 2 unchanged, 1 warned of\n']);
    expect(again.stderr).toMatch(/^line 2: warning: .*price/);
  });

  test('standard input is queued in batches, with a warning if no worker runs', async () => {
    const { env, work, client, store } = await testFleet();
    const text = ndjson(Array.from({ length: 2500 }, (_, n) => sale(n, 'é')));
    const result = await runCli(['send'], env, Buffer.from(`\uFEFF${text}`, 'utf16le'));
    expect(result).toMatchObject({ status: 0, stdout: 'Queued 2,500 events\n' });
    expect(result.stderr).toContain('No purchase worker is running');
    expect(await store.queue('purchase').count()).toBe(3);
    work(purchaseJobs);
    await expect.poll(() => units(client)).toEqual([['é', 2500]]);
  });

  test.each(
    [
      [
        `${ndjson(Array(1500).fill(sale('1')))}\n\n${ndjson([sale('2', 'A', -1)])}`,
        'line 1502: lines[0].quantity',
      ],
      [JSON.stringify([sale('1'), sale(2 ** 60)]), 'event 2: orderId'],
      [Buffer.from(ndjson([sale('1', 'é')]), 'latin1'), '--encoding'],
      [Buffer.alloc(51e6, ' '), 'larger than 50 MB'],
      ['', 'standard input is empty'],
    ].map(([input, message]) => ({ input, message })),
  )('nothing is queued: $message', async ({ input, message }) => {
    const { env, store } = await testFleet();
    expect(await runCli(['send', '-'], env, input)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
    expect(await store.queue('purchase').count()).toBe(0);
  });

  test('an event that a worker refuses is named, and sets the exit status', async () => {
    const { env, work } = await testFleet();
    work(purchaseJobs);
    const refunds = Array.from({ length: 201 }, (_, refundId) => ({
      ...sale('1'),
      type: 'refund',
      refundId,
    }));
    const { status, stdout, stderr } = await runCli(['send', '--wait'], env, ndjson(refunds));
    expect([status, stdout]).toEqual([2, expect.stringContaining('Applied 200 events; 1 failed')]);
    expect(stderr).toMatch(/line 201 failed: .*200 refunds/);
  });
});
