// The rules of docs/rankings.md, worked out the slow and obvious way from all events at once.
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

/** By seller: `{ sales, delisted }`. Every purchase, credit, delist and relist must state its `occurredAt`. */
export function recount(events, zoneOf = (_sellerId) => 'UTC') {
  const sellers = new Map();
  for (const [sellerId, own] of groupBy(
    events.filter((e) => 'sellerId' in e),
    (e) => String(e.sellerId),
  )) {
    const isListing = ({ type }) => type === 'delist' || type === 'relist';
    const orders = groupBy(
      own.filter((e) => !isListing(e)),
      (e) => (e.type === 'credit' ? `c${e.creditId}` : `o${e.orderId}`),
    );
    const delisted = [...groupBy(own.filter(isListing), (event) => String(event.productId))]
      .filter(
        ([, list]) =>
          greatest(list, (e) => [Date.parse(e.occurredAt), e.type === 'delist']).type === 'delist',
      )
      .map(([productId]) => productId);
    const sales = [...orders.values()].flatMap((order) => salesOf(order, zoneOf(sellerId)));
    sellers.set(sellerId, { sales, delisted: new Set(delisted) });
  }
  return sellers;
}

/** One seller's whole ranking, as `{ rank, productId, units, revenue }`. `from` and `to` are dates, or null. */
export function rankingOf(
  { sales, delisted },
  { from = null, to = null, by = 'units', includeDelisted = false } = {},
) {
  const counted = sales.filter(
    ({ day, productId }) =>
      (!from || (day >= from && day <= to)) && (includeDelisted || !delisted.has(productId)),
  );
  const rows = [...groupBy(counted, (sale) => sale.productId)]
    .map(([productId, own]) => ({
      rank: 0,
      productId,
      units: sum(own, 'units'),
      revenue: sum(own, 'revenue'),
    }))
    .filter((row) => row[by] > 0)
    .sort((a, b) => b[by] - a[by] || Buffer.compare(Buffer.from(b.productId), Buffer.from(a.productId)));
  for (const [i, row] of rows.entries()) row.rank = rows[i - 1]?.[by] === row[by] ? rows[i - 1].rank : i + 1;
  return rows;
}
