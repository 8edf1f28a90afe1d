import Big from 'big.js';

/** Text that would run as a formula gets a leading apostrophe. */
export function cell(value: string): string {
  const text = /^[=+\-@\t\r＝＋－＠]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

interface Shape {
  group?: string | undefined;
  by?: string | undefined;
  category?: unknown;
}

/** The columns of a seller's ranking or the market's. `more` go last. */
export function columnsFor(
  { group = 'product', by, category }: Shape,
  isMarket: boolean,
  ...more: string[]
): string[] {
  const ofSellers = group === 'seller' && category === undefined;
  const figures = [...(by === 'orders' || ofSellers ? ['orders'] : []), 'units', 'revenue'];
  const seller = isMarket && group !== 'item' ? ['sellerId', 'sellerName'] : [];
  if (group === 'seller') return ['rank', ...seller, ...figures, ...more];
  if (/^(category|attribute:)/.test(group))
    return ['rank', group === 'category' ? group : 'value', ...figures, ...more];
  const links = isMarket || group !== 'product' || category !== undefined ? ['url', 'imageUrl'] : [];
  return ['rank', ...seller, 'productId', 'name', ...figures, ...links, ...more];
}

/** A ranking for a spreadsheet. */
export function rankingCsv(
  { items, by }: { items: object[]; by?: string },
  decimals = 0,
  columns = columnsFor({}, false),
): string {
  const rows = (items as Record<string, string | number | null | undefined>[]).map((item) =>
    columns.map((column) => {
      const value = item[column] ?? '';
      if (typeof value === 'string') return cell(value);
      const isMoney = column === 'revenue' || (column === 'gain' && by === 'revenue');
      return isMoney ? Big(`${value}e-${decimals}`).toFixed(decimals) : value;
    }),
  );
  return [columns, ...rows].map((row) => `${row.join(',')}\n`).join('');
}
