import { printable, table } from '../../terminal.js';
import { type ColumnFlag, flagName, type ImportOptions } from '../options.js';
import { type Cell, fold, isBlank, quote, tidy } from '../values/cells.js';

/** What common exports call their columns, the likeliest first, in the form that `headed` compares. */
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

const bare = (heading: string): string =>
  fold(heading)
    .normalize('NFD')
    .replace(/(?<!^item)-|\(.*\)|[^\p{L}\d-]/gu, '');
const KNOWN = Object.entries(HEADINGS).map(([role, names]) => [role, names.split('|').map(bare)] as const);

/** By role, the positions of the columns that have one of its common headings. */
export function headed(header: string[]): Record<keyof typeof HEADINGS, number[]> {
  const names = header.map(bare);
  const positions = (known: string[]): number[] =>
    known.map((name) => names.indexOf(name)).filter((at) => at >= 0);
  return Object.fromEntries(KNOWN.map(([role, known]) => [role, positions(known)])) as never;
}

const forShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", "'\\''")}'`;

/** The columns with a sample of each, and the command that was typed with the flags that it lacks. */
export function suggestion(
  header: string[],
  rows: Cell[][],
  lacks: ColumnFlag[],
  options: ImportOptions,
): string {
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

  const found = headed(header);
  const add = (flag: string, value: string): number => command.push(flag, forShell(value));
  const command = ['ordertally', 'import', ...options.typed.map(forShell)];
  if (lacks.includes('seller')) add('--seller-id', 'my-shop');
  for (const role of ['order', 'time', 'product'] as const) {
    if (!lacks.includes(role)) continue;
    // A SKU is often left blank, and the next column then stands in for it.
    const chosen = found[role].slice(0, role === 'product' ? 2 : 1).map(nameAt);
    for (const column of chosen.length > 0 ? chosen : ['COLUMN']) add(flagName(role), column);
  }
  const money = options.price || options.total ? [] : ([found.total.length > 0 ? 'total' : 'price'] as const);
  let absent = '';
  for (const role of ['name', 'quantity', 'returned', ...money] as const) {
    if (options[role]) continue;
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
