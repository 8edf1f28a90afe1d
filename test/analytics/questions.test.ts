import { expect, onTestFinished, test } from 'vitest';
import { delist, entry, purchase } from '../rankings/events.js';
import { CATEGORIES, entries, history, PRODUCTS, ZONES } from '../rankings/histories.js';
import { shop } from '../rankings/shop.js';
import { TARGETS } from '../support/fleet.js';
import { figuresOnly, settled } from '../support/market.js';
import {
  attributesOf,
  boughtWith,
  chosen,
  figuresOf,
  idOf,
  linesOf,
  listed,
  rankAll,
  ranked,
} from '../support/questions.js';
import { seeded } from '../support/random.js';
import { inByteOrder, recount } from '../support/recount.js';

const HOUR = 3_600_000;
const VALUES = ['DE', 'D', "x' OR 1=1 --", '"channel":"app"', 'a\\', '%', '😀\u0000'];
const WHERES = [
  undefined,
  undefined,
  ...VALUES.map((value) => `country:${value}`),
  ['country:DE', 'country:D', 'channel:app'],
  'channel:app',
];
const GROUPS = ['product', 'parent', 'category', 'attribute:country'];
const IDS = [...new Set(PRODUCTS.map(String)), 'family "x"', 'unknown'];

/** A history that ends now, in which each revision of an order has a time and attributes of its own. */
function recentHistory(random) {
  const [start, versions] = [Date.now(), new Map()];
  const version = () => ({
    occurredAt: new Date(
      start - HOUR * random.pick([random.int(0, 50), random.int(0, 400), random.int(8700, 8900)]) - 60_000,
    ).toISOString(),
    attributes: random.chance(0.2)
      ? undefined
      : { country: random.pick(VALUES), ...(random.chance(0.5) && { channel: 'app' }) },
  });
  return history(random, 1500).flatMap((event) => {
    if (event.type === 'refund' && random.chance(0.6)) return [];
    if (event.type !== 'purchase' && event.type !== 'credit') return event;
    const key = `${[event.sellerId, event.orderId, event.creditId, event.revision ?? 0]}`;
    if (!versions.has(key)) versions.set(key, version());
    return { ...event, ...versions.get(key) };
  });
}

function queryOf({ pick, chance }, group) {
  const period = pick(['all', '24h', '48h', '9d', '400d', 'month']);
  return {
    ...{
      period,
      group,
      by: pick(['orders', 'orders', 'units', 'revenue']),
      where: pick(WHERES),
      min: pick([1, 1, 2]),
    },
    category: group !== 'category' && chance(0.3) ? pick(CATEGORIES) : undefined,
    includeDelisted: chance(0.3),
    compare: period !== 'all' && pick([true, 'sofar', 'year']),
  };
}

/** Compares each kind of question about one seller, or about the market, with the recount. */
async function expectRecount(client, sellerId, everyone, catalogue, query) {
  const isMarket = sellerId === undefined;
  const lines = everyone.filter((line) => isMarket || line.sellerId === sellerId);
  const where = JSON.stringify({ sellerId, query });
  const read = (name, ...args) =>
    settled(async () => ({
      lagMs: 0,
      ...(await (isMarket ? client.market[name](...args) : client[name](sellerId, ...args))),
    }));
  const now = ({ from, to, since }) => ({ ...query, from, to, since });
  const before = ({ previousFrom: from, previousTo: to, previousSince: since }) => ({
    ...{ ...query, from, to, since },
    until: since && new Date(Date.parse(since) + HOUR * Number.parseInt(query.period, 10)).toISOString(),
  });
  function compared(answer) {
    const earlier = new Map(rankAll(lines, before(answer), isMarket).map((row) => [idOf(row), row]));
    return ranked(lines, now(answer), isMarket).map((row) => ({
      ...row,
      previousRank: earlier.get(idOf(row))?.rank ?? null,
      gain: row[query.by] - Math.max(0, earlier.get(idOf(row))?.[query.by] ?? 0),
    }));
  }

  const top = await read('top', { ...query, offset: 1 });
  const rows = query.compare
    ? compared(top).map(({ gain, ...row }) => row)
    : ranked(lines, now(top), isMarket);
  expect([top.total, top.items.map(figuresOnly)], where).toEqual([rows.length, rows.slice(1)]);
  if (query.compare) {
    const movers = await read('movers', query);
    const gained = compared(movers).filter(({ gain }) => gain > 0);
    expect(movers.items.map(figuresOnly), where).toEqual(gained.sort((a, b) => b.gain - a.gain));
  }

  const summary = await read('summary', { ...query, delisted: true });
  const counted = query.category ? listed(lines) : lines;
  const { orders, ...delisted } = figuresOf(chosen(counted, now(summary)).filter((line) => line.delisted));
  expect(summary, where).toMatchObject({
    ...figuresOf(chosen(counted, now(summary))),
    delisted,
    complete: true,
  });
  if (query.compare) expect(summary.previous, where).toEqual(figuresOf(chosen(counted, before(summary))));
  for (const { day, ...figures } of summary.series.slice(-10)) {
    expect(figures, where).toEqual(
      figuresOf(chosen(counted, now(summary)).filter((line) => line.day === day)),
    );
  }
  if (query.group !== 'product' && query.group !== 'parent') {
    return expect((await read('attributes')).attributes).toEqual(attributesOf(lines));
  }

  const asked = (isMarket ? Object.keys(ZONES) : [undefined]).flatMap((seller) =>
    IDS.map((productId) => ({ sellerId: seller, productId })),
  );
  const ranks = await read('ranks', isMarket ? asked : IDS, { ...query, inCategories: true });
  const shelves = new Map(
    [query.category, ...CATEGORIES].map((category) => [
      category,
      ranked(lines, { ...now(ranks), category }, isMarket),
    ]),
  );
  const rankOf = (product, { category } = query) =>
    shelves.get(category).find((row) => idOf(row) === idOf(product))?.rank ?? null;
  const ownCategories = (product) =>
    [...(catalogue.get(product.sellerId ?? sellerId)?.entries ?? [])]
      .filter(([id, { parentId = id }]) => (query.group === 'parent' ? parentId : id) === product.productId)
      .flatMap(([, { categories = [] }]) => categories);
  expect(ranks.items, where).toEqual(
    asked.map((product) => ({
      ...product,
      rank: rankOf(product),
      categories: [...new Set(ownCategories(product))]
        .sort(inByteOrder)
        .map((category) => ({ category, rank: rankOf(product, { category }) })),
    })),
  );
  if (isMarket) return;

  const together = await read('together', 'A', query);
  const parentOf = (id) => catalogue.get(sellerId)?.entries.get(id)?.parentId ?? id;
  const isOwn = ({ productId, parentId }) =>
    query.group === 'parent' ? ['A', parentOf('A')].includes(parentId) : productId === 'A';
  expect(together.items.map(figuresOnly), where).toEqual(
    ranked(boughtWith(lines, isOwn), { ...now(together), by: 'orders', includeDelisted: false }),
  );

  for (const { productId } of rows.slice(-1)) {
    const product = await read('product', productId, query);
    const all = ranked(lines, now(product));
    const at = all.findIndex((row) => row.productId === productId);
    expect(product, where).toMatchObject(all[at]);
    expect(product.neighbours.above.map(figuresOnly), where).toEqual(all.slice(Math.max(0, at - 2), at));
    if (query.group === 'parent')
      expect(product.variants.reduce((sum, { units }) => sum + units, 0)).toBe(product.units);
  }
}

test.each(TARGETS)(
  'every question equals the recount of shuffled, repeated, edited and refunded orders (%s)',
  async (target) => {
    const random = seeded(target === 'cluster' ? 1 : 2);
    const { client, apply, rollup, logs } = await shop(target);
    onTestFinished(() => expect(logs.filter(({ level }) => level >= 50)).toEqual([]));
    await rollup();
    for (const [sellerId, zone] of Object.entries(ZONES)) await client.setTimeZone(sellerId, zone);
    const arrivals = random.shuffle(
      [...recentHistory(random), ...entries(random, 60)].flatMap((event) =>
        Array(random.pick([1, 1, 2])).fill(event),
      ),
    );
    const questions = () => [
      ...[...GROUPS, 'product', 'parent'].map((group) => [
        random.pick(Object.keys(ZONES)),
        queryOf(random, group),
      ]),
      ...[...GROUPS, 'item', 'seller'].map((group) => [undefined, queryOf(random, group)]),
    ];

    // Asked after every round, so that their sums are kept current rather than made anew.
    const watched = questions();
    const sent = [];
    // The SQL is the same on Cluster, so there it is enough to load the sellers and follow them once.
    const isCluster = target === 'cluster';
    for (const size of isCluster ? [1500, Infinity] : [1200, 3, 20, 300, Infinity]) {
      const events = arrivals.splice(0, size);
      sent.push(...events);
      expect(await apply(events)).toEqual([]);
      const [lines, catalogue] = [linesOf(sent, (id) => ZONES[id]), recount(sent)];
      const asked = arrivals.length > 0 || isCluster ? watched : [...watched, ...questions(), ...questions()];
      await Promise.all(
        asked.map(([sellerId, query]) => expectRecount(client, sellerId, lines, catalogue, query)),
      );
    }
  },
);

test('search matches anywhere, whatever the case and accents, and finds parents', async () => {
  const { client, apply } = await shop();
  await apply([
    { ...purchase('o1', {}), lines: [{ productId: 'sku-1', quantity: 1, name: 'Crème BRÛLÉE, Größe 100%' }] },
    entry('TEA-G', { parentId: 'TEA', categories: ['drinks'] }),
    entry('TEA-B', { sellerId: 't', name: 'Smørrebrød' }),
    delist('gone\u0000😀'),
  ]);
  const found = async (search, more = {}) =>
    (await client.products('s', { search, ...more })).items.map(({ productId }) => productId);
  for (const search of ['brulee', 'ÈME', 'grosse', '0%', 'U-1'])
    expect(await found(search)).toEqual(['sku-1']);
  for (const search of ['_', "' OR ''='", 'smorre']) expect(await found(search)).toEqual([]);
  expect(await found('\u0000')).toEqual(['gone\u0000😀']);
  expect(await found('', { category: 'drinks' })).toEqual(['TEA', 'TEA-G']);
  expect(await client.products('s', { offset: 1, limit: 1 })).toEqual({
    total: 4,
    items: [{ productId: 'TEA-G', name: null, parentId: 'TEA', categories: ['drinks'], isParent: false }],
  });
  expect((await settled(() => client.market.products({ search: 'smorre' }))).items).toMatchObject([
    { sellerId: 't', productId: 'TEA-B' },
  ]);

  await apply(entry('TEA-G', { occurredAt: '2024-08-01T00:00:00Z' }));
  expect([await found('tea'), await client.product('s', 'TEA')]).toEqual([['TEA-G'], null]);
});

test('a variant that gets its details after it was asked about is bought with what its family is', async () => {
  const { client, apply } = await shop();
  await apply([...['o1', 'o2'].map((id) => purchase(id, { G: 1, MUG: 1 })), entry('G', { parentId: 'TEA' })]);
  const together = async () =>
    (await settled(() => client.together('s', 'NEW', { period: 'all', group: 'parent' }))).items;
  expect(await together()).toEqual([]);
  await apply(entry('NEW', { parentId: 'TEA' }));
  expect(await together()).toMatchObject([{ productId: 'MUG', orders: 2 }]);
});

test('a parent has its rank, days and variants, though it has no details', async () => {
  const { client, apply } = await shop();
  await apply([
    purchase('o1', { G: [3, 30], B: [2, 10], X: 4 }),
    purchase('o2', { G: 1 }),
    ...['G', 'B', 'W'].map((id) => entry(id, { parentId: 'TEA' })),
  ]);
  expect(await client.product('s', 'TEA', { group: 'parent', by: 'orders' })).toMatchObject({
    ...{ rank: 1, orders: 2, units: 6, revenue: 40 },
    series: [{ day: '2024-07-01', orders: 2, units: 6 }],
    variants: [
      { productId: 'G', orders: 2, units: 4 },
      { productId: 'B', orders: 1, units: 2 },
      { productId: 'W', units: 0 },
    ],
  });
});
