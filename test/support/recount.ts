// The rules of docs/events.md, worked out the slow and obvious way from all events at once.
// It shares no code with the product.

const formats = new Map();

function dayOf(time, timeZone) {
  if (timeZone === 'UTC') return new Date(time).toISOString().slice(0, 10);
  if (!formats.has(timeZone)) formats.set(timeZone, new Intl.DateTimeFormat('sv', { timeZone }));
  return formats.get(timeZone).format(new Date(time));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const sum = (items, field) => items.reduce((total, item) => total + (item[field] ?? 0), 0);

/** The item whose list of values is greatest, compared from the left. A longer list wins a tie. */
function greatest(items, valuesOf) {
  return items.reduce((best, item) => {
    const [a, b] = [valuesOf(item), valuesOf(best)];
    const at = a.findIndex((value, i) => value !== b[i]);
    return at >= 0 && (at >= b.length || a[at] > b[at]) ? item : best;
  });
}

/** One line per product, in order of product. */
function summed({ type, lines }) {
  return [...groupBy(lines, (line) => String(line.productId))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([productId, own]) => ({
      productId,
      quantity: sum(own, 'quantity'),
      amount: sum(own, 'amount'),
      unpriced:
        type === 'refund'
          ? sum(
              own.filter((line) => line.amount == null),
              'quantity',
            )
          : 0,
    }));
}

const totals = ({ lines }) => [sum(lines, 'quantity'), sum(lines, 'amount')];
const lastResort = (event) => summed(event).flatMap(Object.values);

function salesOf(events, zone) {
  const versions = events.filter(({ type }) => type === 'purchase' || type === 'credit');
  if (versions.length === 0) return [];
  const order = greatest(versions, (e) => [
    e.revision ?? 0,
    ...totals(e),
    -Date.parse(e.occurredAt),
    ...lastResort(e),
  ]);
  const cancels = events.filter(({ type }) => type === 'cancel');
  if (cancels.some(({ revision }) => revision == null || revision >= (order.revision ?? 0))) return [];

  const refunds = groupBy(
    events.filter(({ type }) => type === 'refund'),
    (event) => String(event.refundId),
  );
  const refunded = [...refunds.values()].flatMap((repeats) =>
    summed(greatest(repeats, (event) => [event.revision ?? 0, ...totals(event), ...lastResort(event)])),
  );
  const day = dayOf(Date.parse(order.occurredAt), zone);
  const sign = order.type === 'credit' ? -1 : 1;
  return summed(order).map(({ productId, quantity, amount }) => {
    const back = refunded.filter((line) => line.productId === productId);
    const unpriced = Math.min(quantity, sum(back, 'unpriced'));
    const share = quantity === 0 ? 0 : Number((BigInt(amount) * BigInt(unpriced)) / BigInt(quantity));
    const units = Math.max(0, quantity - sum(back, 'quantity'));
    const revenue = Math.max(0, amount - sum(back, 'amount') - share);
    return { productId, day, units: sign * units, revenue: sign * revenue };
  });
}

/** A product's entry: a stated one before any implied, then the latest, then the greater bytes of its JSON. */
function entryOf(events) {
  const entries = events.map(({ implied, occurredAt, name, parentId, categories, url, imageUrl }) => ({
    precedence: [!implied, Date.parse(occurredAt)],
    entry: JSON.stringify({
      name: name || undefined,
      parentId: parentId == null ? undefined : String(parentId),
      categories: categories?.length ? [...new Set(categories.map(String))] : undefined,
      url: url ?? undefined,
      imageUrl: imageUrl ?? undefined,
    }),
  }));
  return JSON.parse(
    greatest(entries, ({ precedence, entry }) => [...precedence, ...Buffer.from(entry)]).entry,
  );
}

/**
 * By seller: `{ sales, orderDays, delisted, entries, products }`. `orderDays` has the day of each purchase that still
 * counts, and `products` those with an entry or a listing. Every event but a refund or cancel must state its `occurredAt`.
 */
export function recount(events, zoneOf = (_sellerId) => 'UTC') {
  const sellers = new Map();
  for (const [sellerId, own] of groupBy(
    events.filter((e) => 'sellerId' in e),
    (e) => String(e.sellerId),
  )) {
    const ofTypes = (...types) => own.filter(({ type }) => types.includes(type));
    const byProduct = (...types) => [...groupBy(ofTypes(...types), (event) => String(event.productId))];
    const orders = groupBy(ofTypes('purchase', 'refund', 'cancel', 'credit'), (e) =>
      e.type === 'credit' ? `c${e.creditId}` : `o${e.orderId}`,
    );
    const delisted = byProduct('delist', 'relist')
      .filter(
        ([, list]) =>
          greatest(list, (e) => [Date.parse(e.occurredAt), e.type === 'delist']).type === 'delist',
      )
      .map(([productId]) => productId);
    const counted = [...orders.values()].map((order) => salesOf(order, zoneOf(sellerId)));
    sellers.set(sellerId, {
      sales: counted.flat(),
      orderDays: counted.flatMap(
        (sales) => sales.find(({ units, revenue }) => units > 0 || revenue > 0)?.day ?? [],
      ),
      delisted: new Set(delisted),
      entries: new Map(byProduct('product.set').map(([productId, list]) => [productId, entryOf(list)])),
      products: new Set(byProduct('product.set', 'delist', 'relist').map(([productId]) => productId)),
    });
  }
  return sellers;
}

const within = (day, from, to) => !from || (day >= from && day <= to);

export const inByteOrder = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** The signed sums of one seller's rows, unranked: `{ id, units, revenue }`. `from` and `to` are dates, or null. */
export function rowsOf(
  { sales, delisted, entries = new Map() },
  { from = null, to = null, includeDelisted = false, category = undefined, group = 'product' } = {},
) {
  const counted = sales.flatMap(({ day, productId, units, revenue }) => {
    const { parentId = productId, categories = [] } = entries.get(productId) ?? {};
    if (!within(day, from, to) || (!includeDelisted && delisted.has(productId))) return [];
    if (category !== undefined && !categories.includes(category)) return [];
    const ids = { product: [productId], parent: [parentId], category: categories }[group];
    return ids.map((id) => ({ id, units, revenue }));
  });
  return [...groupBy(counted, ({ id }) => id)].map(([id, own]) => ({
    id,
    units: sum(own, 'units'),
    revenue: sum(own, 'revenue'),
  }));
}

/** One seller's whole ranking, as `{ rank, productId, units, revenue }`; by category, `category` is the id. */
export function rankingOf(seller, query = {}) {
  const { by = 'units', group } = query;
  const rows = rowsOf(seller, query)
    .filter((row) => row[by] > 0)
    .sort((a, b) => b[by] - a[by] || inByteOrder(b.id, a.id))
    .map(({ id, ...figures }) => ({
      rank: 0,
      [group === 'category' ? 'category' : 'productId']: id,
      ...figures,
    }));
  for (const [i, row] of rows.entries()) row.rank = rows[i - 1]?.[by] === row[by] ? rows[i - 1].rank : i + 1;
  return rows;
}

/** What one seller sold in all: `{ orders, units, revenue }`. */
export function totalsOf({ sales, orderDays }, { from = null, to = null } = {}) {
  const counted = sales.filter(({ day }) => within(day, from, to));
  return {
    orders: orderDays.filter((day) => within(day, from, to)).length,
    units: sum(counted, 'units'),
    revenue: sum(counted, 'revenue'),
  };
}

/** Every row that gained on the period `before`, greatest gain first, with its `previousRank` and `gain`. */
export function moversOf(seller, query, before) {
  const { by = 'units' } = query;
  const idOf = (row) => row.category ?? row.productId;
  const figures = new Map(rowsOf(seller, { ...query, ...before }).map((row) => [row.id, row[by]]));
  const ranks = new Map(rankingOf(seller, { ...query, ...before }).map((row) => [idOf(row), row.rank]));
  return rankingOf(seller, query)
    .slice(0, 1000)
    .map((row) => ({
      ...row,
      previousRank: ranks.get(idOf(row)) ?? null,
      gain: row[by] - Math.max(0, figures.get(idOf(row)) ?? 0),
    }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain);
}

export const categoriesOf = ({ entries }) =>
  [...new Set([...entries.values()].flatMap(({ categories = [] }) => categories))].sort(inByteOrder);
