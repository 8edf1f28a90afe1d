import Big from 'big.js';
import { z } from 'zod';
import { MAX_QUANTITY } from '../../rankings/events.js';
import { expecting, integer, occurredAt } from '../../runtime/events/fields.js';
import { platformId } from '../events.js';
import type { Occasion } from '../platform.js';
import type { News, Reading } from '../products.js';
import { amount, checkCurrency, minorUnits, type Outgoing, refusal } from '../reading.js';
import { isoTime } from '../stored.js';
import { customId, exportId } from './product.js';

const text = z.string(expecting('a string')).nullish();
const flag = z.boolean(expecting('true or false')).nullish();
const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item, expecting('an array'))
    .nullish()
    .transform((items) => items ?? []);

/** Shopify states money in the shop's currency and in the buyer's. The bare field is a fallback. */
const moneySet = z.object({ shop_money: z.object({ amount }) }).nullish();
const priced = z.object({ price: amount.nullish(), price_set: moneySet });

const line = priced.extend({
  id: platformId.nullish(),
  product_id: platformId.nullish(),
  variant_id: platformId.nullish(),
  sku: text,
  name: text,
  title: text,
  quantity: integer(0, MAX_QUANTITY),
  gift_card: flag,
  tip: z.unknown().optional(),
  discount_allocations: listOf(z.object({ amount: amount.nullish(), amount_set: moneySet })),
  tax_lines: listOf(priced),
});

const refundLine = z.object({
  line_item_id: platformId,
  quantity: integer(0, MAX_QUANTITY),
  subtotal: amount.nullish(),
  subtotal_set: moneySet,
  total_tax: amount.nullish(),
  total_tax_set: moneySet,
});

export const order = z.object(
  {
    id: platformId,
    name: text,
    test: flag,
    currency: text,
    taxes_included: flag,
    created_at: occurredAt,
    processed_at: occurredAt,
    updated_at: occurredAt,
    cancelled_at: occurredAt,
    line_items: z.array(line, expecting('an array')),
    refunds: listOf(z.object({ id: platformId, refund_line_items: listOf(refundLine) })),
  },
  expecting('a JSON object'),
);

type Line = z.output<typeof line>;

function required<T>(field: string, value: T | null | undefined): T {
  if (value === null || value === undefined) throw refusal(field, 'is required');
  return value;
}

const money = (field: string, set: z.output<typeof moneySet>, bare: Big | null | undefined): Big =>
  required(field, set?.shop_money.amount ?? bare);

const sum = (amounts: Big[]): Big => amounts.reduce((total, each) => total.plus(each), new Big(0));

const nameOf = ({ name, title }: Line): string => name ?? title ?? '';

const isSale = (item: Line): boolean =>
  !item.gift_card && !item.tip && (Boolean(item.product_id) || nameOf(item) !== 'Tip');

function totalOf(item: Line, taxesIncluded: boolean): Big {
  const discounts = item.discount_allocations.map((each) => money('amount', each.amount_set, each.amount));
  const taxes = taxesIncluded ? item.tax_lines.map((tax) => money('price', tax.price_set, tax.price)) : [];
  return money('price', item.price_set, item.price)
    .times(item.quantity)
    .minus(sum([...discounts, ...taxes]));
}

function refundedOf(item: z.output<typeof refundLine>, taxesIncluded: boolean): Big {
  const tax = taxesIncluded ? money('total_tax', item.total_tax_set, item.total_tax) : 0;
  return money('subtotal', item.subtotal_set, item.subtotal).minus(tax);
}

/** A whole order as it stood at `updated_at`. What an edit removes is among its refunds. */
export function readOrder(body: z.output<typeof order>, occasion: Occasion): Reading<Outgoing> {
  const { sellerId, ids } = occasion;
  const sold = body.line_items.filter(isSale);
  // The CSV does not tell a gift card from a sale, so an order of nothing else must still replace what was imported.
  const stated = sold.length === 0 && ids === 'export' ? body.line_items : sold;
  if (body.test || stated.length === 0) return { events: [], news: [] };
  checkCurrency(body.currency, occasion);

  const taxesIncluded = body.taxes_included ?? false;
  const minor = (major: Big): number => Math.max(0, minorUnits(major, occasion));
  const idOf = (item: Line): string =>
    ids === 'export'
      ? exportId(item.sku, nameOf(item))
      : (item.variant_id ?? item.product_id ?? customId(nameOf(item)));
  const revision = required('updated_at', body.updated_at);
  const subject = {
    sellerId,
    orderId: ids === 'export' ? required('name', body.name).trim() : body.id,
    occurredAt: isoTime(required('created_at', body.processed_at ?? body.created_at)),
  };

  const lines = stated.map((item) => ({
    productId: idOf(item),
    name: nameOf(item),
    quantity: isSale(item) ? item.quantity : 0,
    amount: isSale(item) ? minor(totalOf(item, taxesIncluded)) : 0,
  }));
  const events: Outgoing[] = [{ type: 'purchase', ...subject, revision, lines }];

  const byId = new Map(sold.map((item) => [item.id, item]));
  for (const { id: refundId, refund_line_items } of body.refunds) {
    const lines = refund_line_items.flatMap((refunded) => {
      const [item, { quantity }] = [byId.get(refunded.line_item_id), refunded];
      return item
        ? [{ productId: idOf(item), quantity, amount: minor(refundedOf(refunded, taxesIncluded)) }]
        : [];
    });
    // Under the order's revision, since a line's ids change when its product is deleted.
    if (lines.length > 0) events.push({ type: 'refund', ...subject, refundId, revision, lines });
  }
  if (body.cancelled_at) events.push({ type: 'cancel', ...subject });

  const news: News[] = [];
  for (const item of sold) {
    const [productId, parentId] = [idOf(item), item.product_id];
    if (!parentId) continue;
    news.push({ kind: 'sold', productId: parentId, variantIds: [productId], at: 0 });
    if (productId === parentId) continue;
    const entry = { sellerId, productId, parentId, name: nameOf(item), occurredAt: subject.occurredAt };
    events.push({ type: 'product.set', ...entry, implied: true });
  }
  return { events, news };
}
