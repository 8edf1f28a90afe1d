import { decodeHTMLStrict } from 'entities';
import { z } from 'zod';
import { expecting } from '../../runtime/events/fields.js';
import type { OrderRead } from '../adapter.js';
import { platformId } from '../events.js';
import type { News } from '../products.js';
import { amount, checkCurrency, minorUnits, type ProductInput, refusal, type Terms } from '../reading.js';
import { isoTime } from '../stored.js';

/** WordPress keeps names as HTML. */
export const htmlText = z.string(expecting('a string')).transform((html) => decodeHTMLStrict(html));

/** The `_gmt` fields are UTC, with no `Z`. */
export const gmtTime = z
  .string(expecting('a time'))
  .transform((text) => Date.parse(`${text}Z`))
  .refine(Number.isFinite, 'must be a time');

/** What the lines of a deleted product name. */
export const NO_PRODUCT = '0';

const line = z.object({
  name: htmlText.nullish(),
  product_id: platformId.nullish(),
  variation_id: platformId.nullish(),
  quantity: z.int(expecting('a whole number')),
  total: amount,
});
const lines = z.array(line, expecting('an array'));

/** An attribute that would be refused is left out: it is not worth losing the order for. */
const attribute = z
  .string()
  .regex(/^[ -~]{1,64}$/)
  .optional()
  .catch(undefined);
const address = z.object({ country: attribute }).optional().catch(undefined);

/** An order as the shop gives it, but with its refunds in full. */
export const order = z.object({
  id: platformId,
  status: z.string(expecting('a string')),
  currency: z.string().nullish(),
  date_created_gmt: gmtTime.nullish(),
  created_via: attribute,
  billing: address,
  shipping: address,
  line_items: lines,
  refunds: z.array(z.object({ id: platformId, line_items: lines })),
});

interface Sum {
  productId: string;
  parentId: string;
  name: string | null | undefined;
  quantity: number;
  amount: number;
}

/** An order in a status that counts, net of its refunds: a refund can be deleted, so none is sent as an event. */
export function readOrder(body: z.output<typeof order>, terms: Terms, at: number): OrderRead {
  const { sellerId } = terms;
  if (body.line_items.length === 0) return { sellerId, orderId: body.id };
  checkCurrency(body.currency, terms);
  if (!body.date_created_gmt) throw refusal('date_created_gmt', 'is required');

  const sums = new Map<string, Sum>();
  const add = (item: z.output<typeof line>, isRefund: boolean): void => {
    const parentId = item.product_id ?? NO_PRODUCT;
    const productId = item.variation_id && item.variation_id !== NO_PRODUCT ? item.variation_id : parentId;
    const name = productId === NO_PRODUCT ? 'Deleted products' : item.name;
    if (!isRefund && !sums.has(productId))
      sums.set(productId, { productId, parentId, name, quantity: 0, amount: 0 });
    // A refund's lines are negative, and may be of a line that has since been removed.
    const sum = sums.get(productId);
    if (!sum) return;
    sum.quantity += item.quantity;
    sum.amount += minorUnits(item.total, terms);
  };
  for (const item of body.line_items) add(item, false);
  for (const item of body.refunds.flatMap(({ line_items }) => line_items)) add(item, true);

  const occurredAt = isoTime(body.date_created_gmt);
  const [country, channel] = [body.shipping?.country ?? body.billing?.country, body.created_via];
  const attributes = { ...(country && { country }), ...(channel && { channel }) };
  const net = [...sums.values()].map(({ productId, name, quantity, amount }) => ({
    productId,
    name,
    quantity: Math.max(0, quantity),
    amount: Math.max(0, amount),
  }));
  const known = [...sums.values()].filter(({ parentId }) => parentId !== NO_PRODUCT);
  return {
    sellerId,
    orderId: body.id,
    sale: { occurredAt, currency: body.currency ?? undefined, attributes, lines: net },
    events: known
      .filter(({ productId, parentId }) => productId !== parentId)
      .map(
        ({ productId, parentId, name }): ProductInput => ({
          type: 'product.set',
          sellerId,
          occurredAt,
          productId,
          parentId,
          name,
          implied: true,
        }),
      ),
    news: known.map(
      ({ productId, parentId }): News => ({
        kind: 'sold',
        productId: parentId,
        variantIds: [productId],
        at,
      }),
    ),
  };
}
