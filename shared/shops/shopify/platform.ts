/** What each of Shopify's deliveries comes to. If the shop is read, it only names what the reader can see. */
import { z } from 'zod';
import { DAY_MS, expecting } from '../../runtime/events/fields.js';
import { platformId } from '../events.js';
import { type Effect, type Occasion, type Platform, type Topic, topic } from '../platform.js';
import type { Outgoing } from '../reading.js';
import { count, isoTime, set } from '../stored.js';
import { delistOrphans, netSale, order, readOrder } from './order.js';
import { deletionOf, product, readProduct, required } from './product.js';

/** An app sees the orders of the last 60 days. A day less allows for a wrong clock and a slow reader. */
export const VISIBLE_MS = 59 * DAY_MS;

const ERASE = "Shopify asks that the shop's data be erased; if that is right, purge the seller";

/** Topics are not signed, so any body that the shop once signed can come again as a deletion. */
const absent = z.never({ error: 'must be absent from a deletion' }).optional();
const redaction = z.object({ line_items: absent, variants: absent }, expecting('a JSON object'));
const deletion = redaction.extend({ id: platformId });

const askReader = ({ sellerId }: Occasion, subject: { orderId: string } | { productId: string }): Effect => ({
  events: [{ type: 'shop.read', sellerId, ...subject }],
});

function orderTopic({ isCreation }: { isCreation: boolean }): Topic {
  return topic(order, async (body, occasion) => {
    const { sellerId, ids, fields, isRead, now } = occasion;
    const isVisible = fields.seesAllOrders || (body.created_at ?? 0) > now - VISIBLE_MS;
    if (isRead && isVisible) return askReader(occasion, { orderId: body.id });

    const read = readOrder(body, occasion);
    // `updated_at` is in whole seconds. Among equal revisions more money wins, so a discount needs a higher one.
    const discounts = body.line_items.flatMap((line) => line.discount_allocations).length;
    const revision = required('updated_at', body.updated_at) + (isCreation ? 0 : Math.min(discounts, 999));
    const subject = { sellerId, orderId: read.orderId, occurredAt: read.sale?.occurredAt };
    const notCounted: Outgoing = { type: 'cancel', ...subject, revision };
    // The CSV cannot tell every test or gift card from a sale, so it may have counted this order.
    if (!read.sale) return { events: ids === 'export' ? [notCounted] : [] };

    // A reader states orders net. Once there has been one, a refund is stated as empty, or it could count twice.
    const isNet = isRead || fields.clock !== undefined;
    const events: Outgoing[] = [
      ...(await delistOrphans(read, occasion)),
      { type: 'purchase', ...subject, ...read.sale, ...(isNet && netSale(read)), revision },
      // Under the order's revision, since a line's ids change when its product is deleted.
      ...read.refunds.map(({ refundId, lines }): Outgoing => {
        const stated = isNet ? lines.map(({ productId }) => ({ productId, quantity: 0, amount: 0 })) : lines;
        return { type: 'refund', ...subject, refundId, revision, lines: stated };
      }),
      ...read.events,
    ];
    if (body.cancelled_at) events.push({ type: 'cancel', ...subject });
    else if (read.isUnpaid) events.push(notCounted);
    return { events, news: read.news };
  });
}

const changedOrder = orderTopic({ isCreation: false });

const changedProduct = topic(product, (body, occasion) => {
  if (occasion.isRead) return askReader(occasion, { productId: body.id });
  const { products, news } = readProduct(body, occasion, required('updated_at', body.updated_at));
  const events = products.flatMap(({ entry, listed }): Outgoing[] => {
    const { sellerId, productId, occurredAt } = entry;
    if (listed === undefined) return [entry];
    return [entry, { type: listed ? 'relist' : 'delist', sellerId, productId, occurredAt }];
  });
  return { events, news };
});

export const shopify: Platform = {
  signatureHeader: 'x-shopify-hmac-sha256',
  topicHeader: 'x-shopify-topic',
  testHeader: 'x-shopify-test',
  topics: {
    'orders/create': orderTopic({ isCreation: true }),
    'orders/updated': changedOrder,
    'orders/paid': changedOrder,
    'orders/cancelled': changedOrder,
    'orders/delete': topic(deletion, ({ id }, { sellerId, ids, now }) =>
      ids === 'export'
        ? { notes: [count('skippedDeletions')] }
        : { events: [{ type: 'cancel', sellerId, orderId: id, occurredAt: isoTime(now) }] },
    ),
    'products/create': changedProduct,
    'products/update': changedProduct,
    'products/delete': topic(deletion, ({ id }, occasion) =>
      occasion.isRead
        ? askReader(occasion, { productId: id })
        : // A SKU can pass to a product that replaces this one, so there a deletion undoes only the listings known here.
          { news: [deletionOf(id, occasion, occasion.ids === 'export' ? 1 : occasion.now)] },
    ),
    'shop/redact': topic(redaction, (_body, { now }) => ({
      notes: [set({ eraseAskedAt: now, lastError: ERASE, lastErrorAt: now })],
    })),
  },
  setUp: (address) => [
    'In Shopify, under Settings > Notifications > Webhooks, create a webhook for each of these events, in JSON:',
    '  Order creation, Order update, Order cancellation, Order deletion',
    '    (orders/create, orders/updated, orders/cancelled, orders/delete)',
    '  Product creation, Product update, Product deletion',
    '    (products/create, products/update, products/delete)',
    `  URL: ${address}`,
  ],
};
