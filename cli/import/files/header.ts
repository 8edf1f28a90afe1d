import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { ColumnFlag, ConditionFlag, ImportOptions } from '../options.js';
import { COLUMN_FLAGS, CONDITION_FLAGS, flagName } from '../options.js';
import { type Cell, type Condition, fold, parseCondition, quote, tidy } from '../values/cells.js';
import { headed, suggestion } from './headings.js';

export const MAX_TITLE_ROWS = 50;
export const SAMPLE_ROWS = 20;

/** The columns of Shopify's order export. Its `Name` is on every row of an order, and its `Id` on the first only. */
const SHOPIFY = {
  ...{ order: ['Name'], shopifyName: ['Name'], time: ['Created at'], product: ['Lineitem sku'] },
  ...{ name: ['Lineitem name'], quantity: ['Lineitem quantity'], price: ['Lineitem price'] },
  ...{ sku: ['Lineitem sku'], ships: ['Lineitem requires shipping'], taxable: ['Lineitem taxable'] },
  ...{ status: ['Financial Status'], refunded: ['Refunded Amount'], payment: ['Payment Method'] },
  // The order's discount includes those of its rows.
  ...{ discount: ['Lineitem discount'], orderDiscount: ['Discount Amount'] },
  ...{ '@country': ['Shipping Country', 'Billing Country'], '@channel': ['Source'] },
};
const SHOPIFY_CANCELLED = parseCondition('Cancelled at!=');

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
  const [exact, folded] = [where((name) => name === column), fold(column)];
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
  const [currency] = options.currencyColumn === undefined ? headed(header).currencyColumn : [];
  if (currency !== undefined) given.currencyColumn = [String(tidy(header[currency]))];
  const has = (column: string): boolean => positionsOf(header, column).length > 0;
  if (!has('Name') || !has('Lineitem quantity')) return { columns: given, where, cancelWhere, creditWhere };

  const defaults = Object.entries(SHOPIFY).map(([role, names]) => [role, names.filter(has)] as const);
  const columns: Plan['columns'] = {
    ...Object.fromEntries(defaults.filter(([, names]) => names[0])),
    ...given,
  };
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

/** Of a sheet's first rows, the one that lacks the fewest columns; then has the most common headings; then is widest. */
export function chooseHeader<Candidate extends { header: string[]; below(): Cell[][] }>(
  name: string,
  candidates: Candidate[],
  options: ImportOptions,
): Candidate {
  const [best] = candidates
    .map((candidate) => ({
      candidate,
      missing: missingColumns(candidate.header, options),
      known: Object.values(headed(candidate.header)).filter((found) => found.length > 0).length,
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
