/** What a Shopify order counts for. The API's orders are given a delivery's shape, so that one rule serves both. */
import Big from 'big.js';
import { z } from 'zod';
import { attributeValue, MAX_QUANTITY } from '../../rankings/events.js';
import { readStored } from '../../rankings/read/order.js';
import { decimalsOf } from '../../rankings/sellers/currency.js';
import { expecting, integer, occurredAt } from '../../runtime/events/fields.js';
import { checkFormat } from '../../runtime/redis/format.js';
import { type Connection, isoTime } from '../connection.js';
import { platformId } from '../events.js';
import {
  amount,
  type Line,
  minorUnits,
  netLines,
  otherCurrency,
  type ProductEvent,
  required,
  type Sale,
} from '../mapping.js';
import type { VariantNews } from '../variants.js';
import { CUSTOM, customId, exportId } from './product.js';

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

/** One that an event could not carry is left out: it is not worth losing the order for. */
const attribute = attributeValue.nullish().catch(null);
const address = z.object({ country_code: attribute }).nullish().catch(null);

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
    financial_status: text,
    source_name: attribute,
    shipping_address: address,
    billing_address: address,
    created_at: occurredAt,
    processed_at: occurredAt,
    updated_at: occurredAt,
    cancelled_at: occurredAt,
    line_items: z.array(line, expecting('an array')),
    refunds: listOf(z.object({ id: platformId, refund_line_items: listOf(refundLine) })),
  },
  expecting('a JSON object'),
);

type Item = z.output<typeof line>;

const money = (field: string, set: z.output<typeof moneySet>, bare: Big | null | undefined): Big =>
  required(field, set?.shop_money.amount ?? bare);

const sum = (amounts: Big[]): Big => amounts.reduce((total, each) => total.plus(each), new Big(0));

const nameOf = ({ name, title }: Item): string => name ?? title ?? '';

const isSale = (item: Item): boolean =>
  !item.gift_card && !item.tip && (Boolean(item.product_id) || nameOf(item) !== 'Tip');

function totalOf(item: Item, taxesIncluded: boolean): Big {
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

/** A whole order as it stood at one time, with what its lines tell of their products. */
export interface ShopifyOrder {
  orderId: string;
  /** Before refunds. Undefined for a test, and for an order of nothing but gift cards and tips. */
  sale?: Sale;
  /** What an edit removes is among them. */
  refunds: { refundId: string; lines: Line[] }[];
  /** The payment was voided or has expired. It may yet be made. */
  isUnpaid: boolean;
  events: ProductEvent[];
  news: VariantNews[];
}

export function readOrder(body: z.output<typeof order>, shop: Connection): ShopifyOrder {
  const [{ sellerId }, { ids }] = [shop, shop.settings];
  const result: ShopifyOrder = {
    orderId: ids === 'export' ? required('name', body.name).trim() : body.id,
    refunds: [],
    isUnpaid: body.financial_status === 'voided' || body.financial_status === 'expired',
    events: [],
    news: [],
  };
  const sold = body.test ? [] : body.line_items.filter(isSale);
  if (sold.length === 0) return result;
  const conflict = otherCurrency(body.currency, shop.currency);
  if (conflict) throw conflict;

  const taxesIncluded = body.taxes_included ?? false;
  // A seller with no currency is about to take this order's.
  const decimals = decimalsOf(body.currency, shop.decimals);
  const minor = (major: Big): number => Math.max(0, minorUnits(major, decimals));
  const idOf = (item: Item): string =>
    ids === 'export'
      ? exportId(item.sku, nameOf(item))
      : (item.variant_id ?? item.product_id ?? customId(nameOf(item)));
  const placedAt = isoTime(required('created_at', body.processed_at ?? body.created_at));
  const country = body.shipping_address?.country_code ?? body.billing_address?.country_code;
  const channel = body.source_name;

  result.sale = {
    occurredAt: placedAt,
    currency: body.currency ?? undefined,
    attributes: country || channel ? { ...(channel && { channel }), ...(country && { country }) } : undefined,
    lines: sold.map((item) => ({
      productId: idOf(item),
      name: nameOf(item),
      quantity: item.quantity,
      amount: minor(totalOf(item, taxesIncluded)),
    })),
  };

  const byId = new Map(sold.map((item) => [item.id, item]));
  for (const { id: refundId, refund_line_items } of body.refunds) {
    const lines = refund_line_items.flatMap((refunded) => {
      const [item, { quantity }] = [byId.get(refunded.line_item_id), refunded];
      return item
        ? [{ productId: idOf(item), quantity, amount: minor(refundedOf(refunded, taxesIncluded)) }]
        : [];
    });
    if (lines.length > 0) result.refunds.push({ refundId, lines });
  }

  const implied = { type: 'product.set', sellerId, occurredAt: placedAt, implied: true } as const;
  for (const item of sold) {
    const [productId, parentId, name] = [idOf(item), item.product_id, nameOf(item)];
    if (!parentId) continue;
    const variantId = item.variant_id ?? parentId;
    const sale = { kind: 'sold', productId: parentId, variantIds: [variantId], at: 0 } satisfies VariantNews;
    // No `variant_id` means that the variant was deleted. `at: 1` dates it before every list of variants, which delists it.
    if (ids === 'export')
      result.news.push({ ...sale, at: item.variant_id ? 0 : 1, skus: [[productId, variantId]] });
    else result.news.push({ ...sale, variantIds: [variantId, customId(name)] });
    result.events.push({ ...implied, productId: parentId, name: item.title ?? name });
    if (productId !== parentId) result.events.push({ ...implied, productId, parentId, name });
  }
  return result;
}

/** The sale after its refunds, just as the workers would subtract them. */
export function netSale({ sale, refunds }: ShopifyOrder): Sale | undefined {
  const refunded = refunds.flatMap(({ lines }) => lines);
  const negated = refunded.map((line) => ({ ...line, quantity: -line.quantity, amount: -line.amount }));
  return sale && { ...sale, lines: netLines(sale.lines, negated) };
}

/**
 * When a product is deleted, Shopify turns its lines into custom ones, and their sales must stay delisted. An order
 * never loses a line, so if a counted product is missing from it, its new custom lines are that product's.
 */
export async function delistOrphans(
  { orderId, sale }: ShopifyOrder,
  shop: Connection,
): Promise<ProductEvent[]> {
  const { store, sellerId, settings } = shop;
  const stated = new Set(sale?.lines.map(({ productId }) => productId));
  const custom = [...stated].filter((productId) => productId.startsWith(CUSTOM));
  if (settings.ids === 'export' || custom.length === 0) return [];
  // Orders cannot be read during a migration. Shopify repeats a delivery that is refused.
  await checkFormat(store, false);
  const stored = await readStored(store, sellerId, 'order', orderId);
  const counted = stored?.purchase?.lines.map(({ productId }) => productId) ?? [];
  if (counted.every((productId) => stated.has(productId) || productId.startsWith(CUSTOM))) return [];
  return custom
    .filter((productId) => !counted.includes(productId))
    .map((productId) => ({ type: 'delist', sellerId, productId, occurredAt: isoTime(Date.now()) }));
}
