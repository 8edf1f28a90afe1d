import { expect, test } from 'vitest';
import { entry } from '../../rankings/events.js';
import { shop } from '../../rankings/shop.js';
import { TARGETS } from '../../support/fleet.js';
import { runCli } from '../../support/processes.js';

const FLAGS = '--order Order --time Date --product SKU --quantity Qty --price Price'.split(' ');
const DETAILS = '--seller-id s --parent Parent --category Type --category Tags --category-separator ;'.split(
  ' ',
);

async function importer(target = 'standalone', settings = {}) {
  const fleet = await shop(target, settings);
  const load = (rows, flags, env = {}) =>
    runCli(['import', '-', ...FLAGS, '--wait', ...flags], { ...fleet.env, ...env }, rows.join('\n'));
  const details = async () =>
    (await fleet.client.products('s')).items.map(
      ({ productId, parentId, categories }) => `${productId} ${parentId} ${categories}`,
    );
  return { ...fleet, load, details };
}

const HEADER = 'Order,Date,SKU,Qty,Price,Parent,Type,Tags';

test.each(TARGETS)(
  'the latest order gives a product its details, unless an event has set them (%s)',
  async (target) => {
    const { load, apply, details } = await importer(target);
    await apply(entry('C', { categories: ['stated'], occurredAt: '2020-01-01T00:00:00Z' }));
    const file = [
      HEADER,
      '2,2024-03-02,A,1,1.00,17850.0,mugs,gift; new ;;mugs',
      '1,2024-03-01,A,1,1.00,17850.0,cups,',
      '3,2024-03-03,A,-1,1.00,,,',
      '4,2024-03-03,B,-1,1.00,,returned,',
      '4,2024-03-03,C,1,1.00,,implied,',
    ];
    expect((await load(file, DETAILS.slice(0, 2))).stdout).not.toContain('Products');
    expect(await details()).toEqual(['A null ', 'B null ', 'C null stated']);

    expect(await load(file, DETAILS)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/Products +3\n/),
    });
    await load([HEADER, '0,2024-02-01,A,1,1.00,,older,'], DETAILS);
    expect(await details()).toEqual([
      '17850 null ',
      'A 17850 mugs,gift,new',
      'B null returned',
      'C null stated',
    ]);
  },
);

test('orders of one time give the same details in one call as in two', async () => {
  const rows = ['1,2024-03-01,A,1,1.00,,b,', '2,2024-03-01,A,1,1.00,,c,', '3,2024-03-01,A,1,1.00,,a,'];
  const { load, details } = await importer();
  await load([HEADER, ...rows], DETAILS);
  expect(await details()).toEqual(['A null c']);
  expect((await load([HEADER, rows[0]], DETAILS)).stdout).toContain('Nothing changed');
});

test('a long list of categories is read whole, and a bad one costs no sale', async () => {
  const { load, details, units } = await importer();
  const list = (count) => Array.from({ length: count }, (_, n) => `${'long '.repeat(9)}${n}`);
  const { stderr } = await load(
    [
      HEADER,
      `1,2024-03-01,A,1,1.00,,,${list(20).join(';')}`,
      `1,2024-03-01,B,2,1.00,,,${list(21).join(';')}`,
      '1,2024-03-01,C,3,1.00,#N/A,mugs,',
    ],
    DETAILS,
  );
  expect(stderr).toMatch(
    /line 3: .*"Tags".* past 20 categories; the row counts.*line 4: .*"Parent".* spreadsheet error/s,
  );
  expect(await details()).toEqual([`A null ${list(20)}`, 'B null ', 'C null ']);
  expect(await units()).toEqual({ A: 1, B: 2, C: 3 });
  expect((await load([HEADER], [...DETAILS, '--category', 'Kind'])).stderr).toContain(
    'no column "Kind" (--category)',
  );
});

const shops = (...ids) => [
  'Order,Date,SKU,Qty,Price,Shop',
  ...ids.map((id) => `1,2024-03-01,A,1,1200.00,${id}`),
];

test("decimals come from --decimals, else the seller's currency, else CURRENCY_DECIMALS", async () => {
  const { load, client } = await importer('standalone', { CURRENCY_DECIMALS: '1' });
  const revenue = async (id) => {
    const { revenue, currency } = await client.summary(id);
    return `${revenue} ${currency}`;
  };
  for (const id of ['yen', 'flag']) await client.setSeller(id, { currency: 'JPY' });
  const by = ['--seller', 'Shop'];
  const [mixed] = await Promise.all([
    load(shops('new', 'yen'), [...by, '--currency', 'kwd']),
    load(shops('yen', 'none'), by),
    load(shops('flag'), [...by, '--decimals', '2']),
    load(shops('default'), by, { CURRENCY: 'EUR' }),
  ]);
  expect(mixed).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('line 3: --currency is KWD, but its seller counts in JPY'),
  });
  expect(await Promise.all(['new', 'yen', 'none', 'flag', 'default'].map(revenue))).toEqual([
    '1200000 KWD',
    '1200 JPY',
    '12000 null',
    '120000 JPY',
    '120000 EUR',
  ]);
});

test("the import says when the workers' CURRENCY has other decimals than it read", async () => {
  const { load } = await importer('standalone', { CURRENCY: 'JPY' });
  const { stdout } = await load(shops('s'), ['--seller', 'Shop'], { CURRENCY: '' });
  expect(stdout).toMatch(/currency JPY to 1 seller \("s"\).*read with other decimals/s);
});

test('a file gives its currency to a new seller, and only --currency to one that has sold', async () => {
  const { load, client } = await importer();
  const inYen = (id) => ['Order,Date,SKU,Qty,Price,Shop,Currency', `2,2024-03-01,A,1,5,${id},JPY`];
  const currencies = () => Promise.all(['old', 'new'].map(async (id) => (await client.seller(id)).currency));
  await load(shops('old'), ['--seller', 'Shop']);
  const { stdout } = await load([...inYen('old'), inYen('new')[1]], ['--seller', 'Shop']);
  expect(stdout).toMatch(/"old"\) is in JPY\. It has no currency/);
  expect(await currencies()).toEqual([null, 'JPY']);
  const labelled = await load(inYen('old'), ['--seller', 'Shop', '--currency', 'JPY', '--revision', '1']);
  expect(labelled.stdout).toContain('gives the currency JPY to 1 seller ("old")');
  expect(await currencies()).toEqual(['JPY', 'JPY']);
});

test('a product has the name of its latest order, though the file lists that first', async () => {
  const { load, client } = await importer();
  const rows = ['Order,Date,SKU,Qty,Price,Title', '9,2024-06-01,A,1,1,Jug', '8,2023-06-01,A,1,1,Pitcher'];
  await load(rows, ['--seller-id', 's', '--name', 'Title']);
  expect((await client.top('s')).items).toMatchObject([{ name: 'Jug', units: 2 }]);
});
