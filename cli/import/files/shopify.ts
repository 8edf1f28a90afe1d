import type { ImportOptions } from '../options.js';
import { fold } from '../values/cells.js';
import { parseCondition } from '../values/conditions.js';

const COLUMNS = {
  order: 'Name',
  time: 'Created at',
  name: 'Lineitem name',
  quantity: 'Lineitem quantity',
  price: 'Lineitem price',
};
const SKU = 'Lineitem sku';
const ORDER_COLUMNS = { status: 'Financial Status', refunded: 'Refunded Amount' };
/** They apply to Shopify's own price, and to no other column of money. */
const DISCOUNT_COLUMNS = { discount: 'Lineitem discount', orderDiscount: 'Discount Amount' };
const CANCELLED = parseCondition('Cancelled at!=');

/** The options as they apply to one table. */
export interface Plan extends ImportOptions {
  /** Money taken off the row. */
  discount?: string;
  /** Money taken off the whole order, its rows' own discounts included. */
  orderDiscount?: string;
  status?: string;
  refunded?: string;
  /** For a Shopify export: the column that is on every row of an order. Its `Id` is on the first only. */
  shopifyOrder?: string;
}

/** Fills in the flags that were left out, if the header is that of a Shopify order export. */
export function planFor(header: string[], options: ImportOptions): Plan {
  const names = header.map(fold);
  const has = (column: string): boolean => names.includes(fold(column));
  if (!has(COLUMNS.order) || !has(COLUMNS.quantity)) return options;

  const present = (columns: object): Record<string, string> =>
    Object.fromEntries(Object.entries(columns).filter(([, column]) => has(column)));
  const plan: Plan = {
    ...present({ ...COLUMNS, ...ORDER_COLUMNS }),
    ...options,
    shopifyOrder: COLUMNS.order,
  };
  if (options.total) plan.price = undefined;
  if (fold(plan.price ?? '') === fold(COLUMNS.price)) Object.assign(plan, present(DISCOUNT_COLUMNS));
  if (has(SKU)) plan.product ??= [SKU];
  // Shopify leaves the SKU blank for custom items and for products that have none.
  if (plan.product && plan.name) plan.product = [...plan.product, plan.name];
  if (has(CANCELLED.column)) plan.cancelWhere = [...(options.cancelWhere ?? []), CANCELLED];
  return plan;
}

export const isShopifyLineColumn = (column: string): boolean => /^lineitem |^vendor$/.test(fold(column));
