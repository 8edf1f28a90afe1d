// Finds a sheet's header and the columns that the flags name in it, or else suggests flags.
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { printable, table } from '../../terminal.js';
import type { ColumnFlag, ConditionFlag, ImportOptions } from '../options.js';
import { COLUMN_FLAGS, CONDITION_FLAGS, flagName } from '../options.js';
import { type Cell, type Condition, fold, isBlank, parseCondition, quote, tidy } from '../values/cells.js';

export const MAX_TITLE_ROWS = 50;
export const SAMPLE_ROWS = 20;

/** The columns of Shopify's order export. Its `Name` is on every row of an order, and its `Id` on the first only. */
// biome-ignore format: a table
const SHOPIFY = {
  order: ['Name'], shopifyName: ['Name'], time: ['Created at'], product: ['Lineitem sku'],
  name: ['Lineitem name'], quantity: ['Lineitem quantity'], price: ['Lineitem price'],
  sku: ['Lineitem sku'], ships: ['Lineitem requires shipping'], taxable: ['Lineitem taxable'],
  status: ['Financial Status'], refunded: ['Refunded Amount'], payment: ['Payment Method'],
  // The order's discount includes those of its rows.
  discount: ['Lineitem discount'], orderDiscount: ['Discount Amount'],
  '@country': ['Shipping Country', 'Billing Country'], '@channel': ['Source'],
};
const SHOPIFY_CANCELLED = parseCondition('Cancelled at!=');

/** What common exports call their columns, the likeliest first. */
const HEADINGS = {
  order:
    'order id|amazon order id|order number|order no|order|invoice no|invoice number|invoice|receipt number|receipt no|receipt|transaction id|de venta|n o de venda|id del pedido|numero de pedido|pedido|no pesanan|bestellnummer|numero de commande',
  time: 'order creation date|created time|purchase date|sale date|order date|invoice date|date time|created at|date|timestamp|fecha de venta|data da venda|fecha hora|fecha|data|waktu pesanan dibuat|bestelldatum|datum',
  product:
    'seller sku|sku reference no|nomor referensi sku|custom label|sku|stock code|product id|artikelnummer|sku id|item number|asin|de publicacion|de anuncio|listing id|barcode|item|product|product name|nama produk',
  name: 'product name|item title|item name|titulo de la publicacion|titulo do anuncio|nama produk|description|descripcion|product|item|title|artikelname',
  quantity:
    'quantity|qty|quantity purchased|quantity sold|units|unidades|cantidad|quantidade|jumlah|menge|anzahl|quantite',
  returned: 'returned quantity|sku quantity of return|quantity returned|returned',
  // Amazon's `item-price` is that of the whole row.
  total: 'sku subtotal after discount|item-price|net sales|line total|ventas de productos',
  price:
    'deal price|sold for|unit price|price|precio unitario de venta de la publicacion|preco unitario de venda do anuncio|harga setelah diskon|precio|preco|einzelpreis|preis|prix',
  currencyColumn: 'currency|currency code|moneda|moeda|devise|wahrung',
  status: 'order status|status|estado|status pesanan',
};
const CANCELLED = 'cancelled|canceled|cancelada*|cancelado|batal|storniert|void|voided';
const COLUMNS_LISTED = 200;

/** Headings are compared without case, accents, punctuation, or a unit in brackets. */
const bare = (heading: string): string =>
  fold(heading)
    .normalize('NFD')
    .replace(/(?<!^item)-|\(.*\)|[^\p{L}\d-]/gu, '');
const KNOWN = Object.entries(HEADINGS).map(([role, names]) => [role, names.split('|').map(bare)] as const);

/** By role, the positions of the columns that have one of its common headings. */
function commonColumns(header: string[]): Record<keyof typeof HEADINGS, number[]> {
  const names = header.map(bare);
  const positions = (known: string[]): number[] =>
    known.map((name) => names.indexOf(name)).filter((at) => at >= 0);
  return Object.fromEntries(KNOWN.map(([role, known]) => [role, positions(known)])) as never;
}

/** What a column is read for. `@country` is the attribute `country`. */
export type Role = ColumnFlag | keyof typeof SHOPIFY | `@${string}`;

/** The flags as they apply to one header. */
interface Plan extends Record<ConditionFlag, Condition[]> {
  columns: Partial<Record<Role, string[]>>;
}

/** The positions of a column: those spelled just so, else in any case or spacing. `Qty#2` is the second `Qty`. */
export function positionsOf(header: string[], column: string): number[] {
  const where = (test: (name: string) => boolean): number[] =>
    header.flatMap((name, index) => (test(String(tidy(name))) ? [index] : []));
  const folded = fold(column);
  const exact = where((name) => name === column);
  const found = exact.length > 0 ? exact : where((name) => fold(name) === folded);
  const [, name, nth] = /^(.+)#([1-9]\d*)$/s.exec(column) ?? [];
  return found.length > 0 || !name ? found : positionsOf(header, name).slice(Number(nth) - 1, Number(nth));
}

/** Adds to the flags a column headed "Currency", and the columns of a Shopify export. */
export function planFor(header: string[], options: ImportOptions): Plan {
  const { where = [], cancelWhere = [], creditWhere = [] } = options;
  const given: Plan['columns'] = {};
  for (const role of COLUMN_FLAGS) if (options[role]) given[role] = [options[role]].flat();
  for (const [key, column] of options.attribute ?? [])
    given[`@${key}`] = [...(given[`@${key}`] ?? []), column];
  const [currency] = options.currencyColumn === undefined ? commonColumns(header).currencyColumn : [];
  if (currency !== undefined) given.currencyColumn = [String(tidy(header[currency]))];
  const has = (column: string): boolean => positionsOf(header, column).length > 0;
  if (!has('Name') || !has('Lineitem quantity')) return { columns: given, where, cancelWhere, creditWhere };

  const defaults = Object.entries(SHOPIFY).filter(([, names]) => names.some(has));
  const columns: Plan['columns'] = Object.fromEntries(
    defaults.map(([role, names]) => [role, names.filter(has)]),
  );
  Object.assign(columns, given);
  if (options.total) delete columns.price;
  // The discounts apply to Shopify's own price, and to no other column of money.
  if (fold(`${columns.price}`) !== 'lineitem price') columns.discount = columns.orderDiscount = [];
  // The SKU is blank for custom items, and for products that have none.
  columns.product &&= [...columns.product, ...(columns.name ?? [])];
  const cancelled = has(SHOPIFY_CANCELLED.column) ? [SHOPIFY_CANCELLED] : [];
  return { columns, where, cancelWhere: [...cancelWhere, ...cancelled], creditWhere };
}

/** Each column that is to be read, with its flag. */
const wanted = (plan: Plan): (readonly [flag: string, column: string])[] => [
  ...Object.entries(plan.columns).flatMap(([role, names = []]) =>
    names.map((name) => [flagName(role[0] === '@' ? 'attribute' : role), name] as const),
  ),
  ...CONDITION_FLAGS.flatMap((flag) => plan[flag].map(({ column }) => [flagName(flag), column] as const)),
];

const lacking = ({ columns }: Plan): ColumnFlag[] =>
  (['order', 'product', 'time'] as const).filter((role) => !columns[role]);

export function missingColumns(header: string[], options: ImportOptions): string[] {
  const plan = planFor(header, options);
  const absent = wanted(plan).filter(([, column]) => positionsOf(header, column).length === 0);
  return [
    ...lacking(plan).map((role) => `needs --${role}`),
    ...absent.map(([flag, column]) => `has no column ${quote(column)} (${flag})`),
  ];
}

/**
 * Of a sheet's first rows, the first that has all the columns. If none has, it stops with advice about the likeliest:
 * the one that lacks the fewest, then has the most common headings, then is widest.
 */
export function chooseHeader<Candidate extends { header: string[]; below(): Cell[][] }>(
  name: string,
  candidates: Candidate[],
  options: ImportOptions,
): Candidate {
  const [best] = candidates
    .map((candidate) => ({
      candidate,
      missing: missingColumns(candidate.header, options),
      known: Object.values(commonColumns(candidate.header)).filter((found) => found.length > 0).length,
      width: candidate.header.filter((cell) => cell.trim() !== '').length,
    }))
    .filter(({ width }) => width > 0)
    // A later header that fits, as in joined files, must not hide the rows above it.
    .sort(
      (a, b) =>
        a.missing.length - b.missing.length || (a.missing.length && (b.known - a.known || b.width - a.width)),
    );
  if (!best) throw new OrdertallyError(`${name} is empty`);

  const { candidate, missing } = best;
  const { header } = candidate;
  const plan = planFor(header, options);
  const lacks = lacking(plan);
  if (!options.seller && options.sellerId === undefined) {
    lacks.push('seller');
    missing.push('needs --seller-id, or a column of sellers in --seller');
  }
  for (const [flag, column] of wanted(plan)) {
    const count = positionsOf(header, column).length;
    const choices = `the first as ${quote(`${column}#1`)} or the second as ${quote(`${column}#2`)}`;
    if (count > 1) missing.push(`has ${count} columns ${quote(column)} (${flag}); name ${choices}`);
  }
  if (missing.length === 0) return candidate;
  const hint = /[^ -~\t]/.test(header.join('')) ? ' If its headings are garbled, give --encoding.' : '';
  const help = suggestion(header, candidate.below(), lacks, { ...options, ...plan.columns });
  throw new OrdertallyError(`${name} ${missing.join(', and ')}.${hint}\n\n${help}`);
}

const forShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", "'\\''")}'`;

/** The columns with a sample of each, and the command that was typed with the flags that it lacks. */
function suggestion(header: string[], rows: Cell[][], lacks: ColumnFlag[], options: ImportOptions): string {
  const names = header.map((cell) => String(tidy(cell)));
  /** The second of two columns "Quantity" is `Quantity#2`. */
  const nameAt = (at: number): string => {
    const same = names.flatMap((name, index) => (name === names[at] ? [index] : []));
    return `${names[at]}${same.length > 1 ? `#${same.indexOf(at) + 1}` : ''}`;
  };
  // The first row may describe the columns, as in TikTok Shop's export.
  const sampleAt = (at: number): Cell | undefined =>
    [...rows.slice(1), ...rows].map((row) => tidy(row[at])).find((cell) => !isBlank(cell));
  const listed = names.flatMap((name, at) => (name ? [[nameAt(at), quote(sampleAt(at) ?? '')]] : []));
  const columns = table(['Column', 'Sample'], listed.slice(0, COLUMNS_LISTED));
  if (lacks.length === 0) return columns;

  const found = commonColumns(header);
  const add = (flag: string, value: string): number => command.push(flag, forShell(value));
  const command = ['ordertally', 'import', ...options.typed.map(forShell)];
  if (lacks.includes('seller')) add('--seller-id', 'my-shop');
  for (const role of ['order', 'time', 'product'] as const) {
    if (!lacks.includes(role)) continue;
    // A SKU is often left blank, and the next column then stands in for it.
    const chosen = found[role].slice(0, role === 'product' ? 2 : 1).map(nameAt);
    for (const column of chosen.length > 0 ? chosen : ['COLUMN']) add(flagName(role), column);
  }
  const money = found.total.length > 0 ? 'total' : 'price';
  let absent = '';
  for (const role of ['name', 'quantity', 'returned', money] as const) {
    if (role === money ? options.price || options.total : options[role]) continue;
    if (found[role][0] !== undefined) add(flagName(role), nameAt(found[role][0]));
    else if (role === 'quantity') absent += 'Add --quantity COLUMN, or each row counts as one unit.\n';
    else if (role === 'price') absent += 'Add --price COLUMN or --total COLUMN, or revenue is 0.\n';
  }
  const [status] = found.status;
  if (status !== undefined && !options.cancelWhere) add('--cancel-where', `${nameAt(status)}=${CANCELLED}`);
  if (!options.dryRun && !options.check) command.push('--dry-run');
  const blanks = ['COLUMN', 'my-shop'].filter((blank) => command.includes(blank)).join(' and ');
  const advice = `The added flags are guessed from the headings. Check them${blanks && `, and replace ${blanks}`}:`;
  return `${columns}\n\n${advice}\n\n  ${command.join(' ')}\n\n${absent}Without --dry-run, it imports.`;
}
