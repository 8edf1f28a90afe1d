import type { ImportOptions } from '../options.js';
import { fold } from '../values/cells.js';
import { parseCondition } from '../values/conditions.js';

const COLUMNS = {
  order: 'Name',
  time: 'Created at',
  product: 'Lineitem sku',
  name: 'Lineitem name',
  quantity: 'Lineitem quantity',
  price: 'Lineitem price',
};
const CANCELLED = parseCondition('Cancelled at!=');

/** The options as they apply to one table. */
export interface Plan extends ImportOptions {
  /** Money taken off the row. */
  discount?: string;
  /** For a Shopify export: the column that is on every row of an order. Its `Id` is on the first only. */
  shopifyOrder?: string;
}

/** Fills in the flags that were left out, if the header is that of a Shopify order export. */
export function planFor(header: string[], options: ImportOptions): Plan {
  const names = header.map(fold);
  const has = (column: string): boolean => names.includes(fold(column));
  if (!has(COLUMNS.order) || !has(COLUMNS.quantity)) return options;

  const defaults = Object.fromEntries(Object.entries(COLUMNS).filter(([, column]) => has(column)));
  const plan: Plan = { ...defaults, ...options, shopifyOrder: COLUMNS.order };
  if (options.total) plan.price = undefined;
  if (fold(plan.price ?? '') === fold(COLUMNS.price) && has('Lineitem discount')) {
    plan.discount = 'Lineitem discount';
  }
  if (has(CANCELLED.column)) plan.cancelWhere = [...(options.cancelWhere ?? []), CANCELLED];
  return plan;
}

export const isShopifyLineColumn = (column: string): boolean => /^lineitem |^vendor$/.test(fold(column));
