import { BUYER } from './stand-in.js';

export const at = (minute) => new Date(Date.UTC(2024, 6, 1, 12, minute)).toISOString();

/** The buyer pays in another currency, which must not be read. */
const set = (amount) => ({ shop_money: { amount }, presentment_money: { amount: '999.00' } });

export const item = (id, quantity, price, { discount = '', tax = '', ...more } = {}) => ({
  id: 900 + id,
  product_id: 10 * id,
  variant_id: id,
  sku: `SKU-${id}`,
  name: `Item ${id}`,
  quantity,
  current_quantity: 0,
  price,
  price_set: set(price),
  total_discount: '0.00',
  discount_allocations: discount ? [{ amount: discount, amount_set: set(discount) }] : [],
  tax_lines: tax ? [{ price: tax, price_set: set(tax) }] : [],
  properties: [{ name: 'Engraving', value: BUYER }],
  ...more,
});

export const refund = (id, itemId, quantity, subtotal, tax = '0.00') => ({
  id,
  note: BUYER,
  refund_line_items: [
    { line_item_id: 900 + itemId, quantity, subtotal_set: set(subtotal), total_tax_set: set(tax) },
  ],
});

export const order = (id, line_items, more = {}) => ({
  id,
  name: `#${1000 + id}`,
  email: BUYER,
  currency: 'EUR',
  created_at: at(0),
  processed_at: at(0),
  updated_at: at(1),
  cancelled_at: null,
  line_items,
  refunds: [],
  ...more,
});

export const product = (id, variantIds, more = {}) => ({
  id,
  title: 'Shirt',
  status: 'active',
  product_type: 'Apparel',
  created_at: at(0),
  updated_at: at(1),
  variants: variantIds.map((variant) => ({ id: variant, title: `Size ${variant}`, sku: `SKU-${variant}` })),
  ...more,
});
