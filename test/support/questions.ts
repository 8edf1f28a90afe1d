// The questions of docs/questions.md, answered the slow and obvious way. It shares no code with the product.
import { inByteOrder, recount } from './recount.js';

/**
 * Every net line of some events, with all that a question can ask of it. The versions of an order that have its
 * highest revision must agree on its time and attributes.
 */
export function linesOf(events, zoneOf = (_sellerId) => 'UTC') {
  const sellers = recount(events.filter(({ productId }) => productId !== undefined));
  const orders = new Map();
  for (const event of events.filter(({ productId }) => productId === undefined)) {
    const key = JSON.stringify([`${event.sellerId}`, `${event.orderId}`, `${event.creditId}`]);
    if (!orders.get(key)?.push(event)) orders.set(key, [event]);
  }
  return [...orders].flatMap(([order, own]) => {
    const [[sellerId, { sales }]] = recount(own, zoneOf);
    const versions = own.filter(({ type }) => type === 'purchase' || type === 'credit');
    const [last] = versions.sort((a, b) => (b.revision ?? 0) - (a.revision ?? 0));
    return sales
      .filter(({ units, revenue }) => units || revenue)
      .map((sale) => {
        const { parentId = sale.productId, categories = [] } =
          sellers.get(sellerId)?.entries.get(sale.productId) ?? {};
        return {
          ...{
            ...sale,
            sellerId,
            parentId,
            categories,
            delisted: sellers.get(sellerId)?.delisted.has(sale.productId),
          },
          ...{
            order,
            isPurchase: last.type === 'purchase',
            time: Date.parse(last.occurredAt),
            attributes: last.attributes ?? {},
          },
        };
      });
  });
}

/** The lines of a period, as an answer names it, that meet `where` and `category`. */
export function chosen(
  lines,
  { from = null, to = null, since = undefined, until = undefined, where = [], category = undefined },
) {
  const conditions = [where].flat().map((text) => /^(\w+):(.*)$/s.exec(text).slice(1));
  return lines.filter(
    ({ day, time, attributes, categories }) =>
      (since
        ? time >= Date.parse(since) && !(time >= Date.parse(until))
        : !from || (day >= from && day <= to)) &&
      conditions.every(([key]) =>
        conditions.some(([other, value]) => other === key && attributes[key] === value),
      ) &&
      (category === undefined || categories.includes(category)),
  );
}

export const listed = (lines) => lines.filter(({ delisted }) => !delisted);

export const figuresOf = (lines) => ({
  orders: new Set(lines.filter(({ isPurchase }) => isPurchase).map(({ order }) => order)).size,
  units: lines.reduce((sum, { units }) => sum + units, 0),
  revenue: lines.reduce((sum, { revenue }) => sum + revenue, 0),
});

function subjectsOf({ sellerId, productId, parentId, categories, attributes }, group, isMarket) {
  const seller = isMarket ? { sellerId } : {};
  const value = attributes[group.replace('attribute:', '')];
  if (group.startsWith('attribute:')) return value === undefined ? [] : [{ value }];
  return {
    product: [{ ...seller, productId }],
    parent: [{ ...seller, productId: parentId }],
    item: [{ productId }],
    seller: [{ sellerId }],
    category: categories.map((category) => ({ category })),
  }[group];
}

export const idOf = ({ sellerId, productId, category, value }) =>
  JSON.stringify([sellerId, productId, category, value]);

/** Every row with its figures and its rank, which is null below `min`; greatest first. */
export function rankAll(lines, query, isMarket = false) {
  const { by = 'units', group = 'product', min = 1, includeDelisted, category } = query;
  const whole = group === 'seller' && category === undefined;
  const rows = new Map();
  for (const line of chosen(includeDelisted || whole ? lines : listed(lines), query)) {
    for (const subject of subjectsOf(line, group, isMarket)) {
      if (!rows.get(idOf(subject))?.lines.push(line)) rows.set(idOf(subject), { subject, lines: [line] });
    }
  }
  const all = [...rows.values()].map(({ subject, lines }) => {
    const { orders, ...figures } = figuresOf(lines);
    return { ...subject, ...figures, ...((by === 'orders' || whole) && { orders }) };
  });
  const tie = (a, b) =>
    ['sellerId', 'productId', 'category', 'value'].reduce(
      (lead, name) => lead || inByteOrder(b[name] ?? '', a[name] ?? ''),
      0,
    );
  all.sort((a, b) => b[by] - a[by] || tie(a, b));
  for (const [i, row] of all.entries())
    row.rank = row[by] < min ? null : all[i - 1]?.[by] === row[by] ? all[i - 1].rank : i + 1;
  return all;
}

export const ranked = (lines, query, isMarket = false) =>
  rankAll(lines, query, isMarket).filter(({ rank }) => rank);

/** The other lines of the purchases that have a line for which `isOwn` holds. */
export function boughtWith(lines, isOwn) {
  const orders = new Set(lines.filter((line) => line.isPurchase && isOwn(line)).map(({ order }) => order));
  return lines.filter((line) => orders.has(line.order) && !isOwn(line));
}

export function attributesOf(lines) {
  const keys = [...new Set(lines.flatMap(({ attributes }) => Object.keys(attributes)))].sort();
  return keys
    .map((key) => ({
      key,
      values: ranked(lines, { group: `attribute:${key}`, by: 'orders', includeDelisted: true })
        .sort((a, b) => b.orders - a.orders || inByteOrder(a.value, b.value))
        .slice(0, 100)
        .map(({ value, orders }) => ({ value, orders })),
    }))
    .filter(({ values }) => values.length > 0);
}
