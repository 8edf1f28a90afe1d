import { expect, onTestFinished, test } from 'vitest';
import { startRollup } from '../../shared/analytics/rollup.js';
import { entry, purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { settled } from '../support/market.js';
import { runCli } from '../support/processes.js';

async function stocked() {
  const fleet = await shop('standalone', { CURRENCY_DECIMALS: '1' });
  await fleet.apply([
    entry('mug', { name: 'Mug' }),
    entry('blue', { name: 'Mug, blue', parentId: 'mug', categories: ['home', 'gift'] }),
    entry('red', { parentId: 'mug', categories: ['home'] }),
    purchase('o0', { red: [2, 200] }, { occurredAt: '2024-06-30T12:00:00Z' }),
    purchase('o1', { blue: [2, 500], red: [3, 300], tea: [1, 900] }),
  ]);
  /** What a command prints, with `|` for line ends and single spaces. */
  async function run(line) {
    const { stdout, stderr } = await runCli(line.split(' '), fleet.env);
    return (stdout + stderr)
      .trim()
      .replace(/ *\n\s*/g, '|')
      .replace(/ +/g, ' ');
  }
  const expectAll = async (cases) =>
    expect(await Promise.all(Object.keys(cases).map(run))).toEqual(Object.values(cases));
  return { ...fleet, run, expectAll };
}

const JULY = 'Seller s, 2024-07-01 to 2024-07-31 (UTC)';

test("a seller's groups, totals, movers, ranks, categories and products are printed", async () => {
  const { client, expectAll, rollup } = await stocked();
  await Promise.all([rollup(), client.setSeller('s', { currency: 'EUR' })]);
  await expectAll({
    'top s --group parent --category home --period 2024-07 --compare': `${JULY}, by units: 1 of 1 parents|# Before Product Name Units Revenue (EUR)|1 1 mug Mug 5 8.00`,
    'top s --group category --csv --decimals 2': 'rank,category,units,revenue|1,home,7,10.00|2,gift,2,5.00',
    'summary s --period 2024-07-01 --compare --days':
      'Seller s, 2024-07-01 (UTC)|Orders Units Revenue (EUR)|2024-07-01 1 6 17.00|Total 1 6 17.00|2024-06-30 to 2024-06-30 1 2 2.00',
    'movers s --period 2024-07 --by revenue --group category': `${JULY}, by revenue: 2 of 2 categories|# Before Category Units Revenue (EUR) Gain|1 1 home 5 8.00 6.00|2 - gift 2 5.00 5.00`,
    'ranks s tea blue --category home': 'Seller s, all time, by units|# Product|- tea|2 blue',
    'categories s': 'gift|home',
    'products s --search MUG --limit 1':
      '1 of 2 products|Product Name Parent Categories|blue Mug, blue mug home, gift',
    'summary s --market': 'ordertally: Give either a seller or --market',
    'top s --currency USD': 'ordertally: --currency needs --market: nothing is converted',
    'top s --group seller': 'ordertally: group: must be product, parent, category or attribute:<key>',
  });
});

test('seller changes only what is given; decimals come from the flag, the currency or CURRENCY_DECIMALS', async () => {
  const { client, run } = await stocked();
  expect(await run('summary s')).toMatch(/Total 2 8 190\.0$/);
  expect(await run('seller s --currency jpy --name Shop --public --no-in-market')).toBe(
    'Seller s|Name Shop|Currency JPY|Time zone UTC, fixed by a sale|Public yes|In market no',
  );
  expect(await run('summary s')).toMatch(/Total 2 8 1,900$/);
  expect(await run('summary s --decimals 3')).toMatch(/Total 2 8 1\.900$/);
  const shown = JSON.parse(await run('seller s --currency= --relabel --json'));
  expect(shown).toMatchObject({ name: 'Shop', currency: null, public: true, inMarket: false });
  expect(shown).toEqual(await client.seller('s'));
});

test('--market asks about all sellers, in one currency', async () => {
  const { apply, client, context, expectAll } = await stocked();
  await client.setSeller('s', { name: 'Shop', currency: 'EUR' });
  await client.setSeller('t', { currency: 'JPY' });
  await apply(purchase('o1', { tea: [4, 800] }, { sellerId: 't' }));
  const rollup = await startRollup(context);
  onTestFinished(() => rollup.stop());
  await settled(() => client.market.currencies());
  await expectAll({
    'top --market --currency EUR --group seller --by orders':
      'Market, all time, by orders: 1 of 1 sellers|# Seller Name Orders Units Revenue (EUR)|1 s Shop 2 8 19.00',
    'summary --market --currency jpy': 'Market, all time|Orders Units Revenue (JPY)|Total 1 4 800',
    'ranks --market --currency EUR s blue t tea':
      'Market, all time, by units|# Seller Product|2 s blue|- t tea',
  });
});
