/** What each of Shopify's deliveries comes to. If the shop is read, a delivery only asks the reader to read. */
import { z } from 'zod';
import { DAY_MS, expecting } from '../../runtime/events/fields.js';
import { type Effect, type Topic, topic, type Webhooks } from '../adapter.js';
import { count, isoTime, set, setError } from '../connection.js';
import { platformId } from '../events.js';
import { type Outgoing, productEvents, required } from '../mapping.js';
import { delistOrphans, netSale, order, readOrder } from './order.js';
import { deletionOf, product, readProduct } from './product.js';

/** An app sees the orders of the last 60 days. A day less allows for a wrong clock and a slow reader. */
export const VISIBLE_MS = 59 * DAY_MS;

const ERASE = "Shopify asks that the shop's data be erased; if that is right, purge the seller";

/** Topics are not signed, so any body that the shop once signed can come again as a deletion. */
const absent = z.never({ error: 'must be absent from a deletion' }).optional();
const redaction = z.object({ line_items: absent, variants: absent }, expecting('a JSON object'));
const deletion = redaction.extend({ id: platformId });

const askReader = (sellerId: string, subject: { orderId: string } | { productId: string }): Effect => ({
  events: [{ type: 'shop.read', sellerId, ...subject }],
});

function orderTopic({ isCreation }: { isCreation: boolean }): Topic {
  return topic(order, async (body, shop) => {
    const [{ sellerId, fields }, { ids, url }] = [shop, shop.settings];
    const isVisible = fields.seesAllOrders || (body.created_at ?? 0) > Date.now() - VISIBLE_MS;
    if (url && isVisible) return askReader(sellerId, { orderId: body.id });

    const read = readOrder(body, shop);
    // `updated_at` is in whole seconds. Among equal revisions more money wins, so a discount needs a higher one.
    const discounts = body.line_items.flatMap((line) => line.discount_allocations).length;
    const revision = required('updated_at', body.updated_at) + (isCreation ? 0 : Math.min(discounts, 999));
    const subject = { sellerId, orderId: read.orderId, occurredAt: read.sale?.occurredAt };
    const notCounted: Outgoing = { type: 'cancel', ...subject, revision };
    // The CSV cannot tell every test or gift card from a sale, so it may have counted this order.
    if (!read.sale) return { events: ids === 'export' ? [notCounted] : [] };

    // A reader sends orders net. Once the shop has had one, deliveries do the same, or a refund could count twice.
    const isNet = url || fields.clock !== undefined;
    const events: Outgoing[] = [
      ...(await delistOrphans(read, shop)),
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

const changedProduct = topic(product, (body, shop) => {
  if (shop.settings.url) return askReader(shop.sellerId, { productId: body.id });
  const at = required('updated_at', body.updated_at);
  const { products, news } = readProduct(body, shop, at, 'all');
  return { events: products.flatMap((each) => productEvents(each, isoTime(at))), news };
});

const deletedOrder = topic(deletion, ({ id }, { sellerId, settings }) => {
  if (settings.ids === 'export') return { commands: [count('skippedDeletions')] };
  return { events: [{ type: 'cancel', sellerId, orderId: id, occurredAt: isoTime(Date.now()) }] };
});

const deletedProduct = topic(deletion, ({ id }, shop) => {
  if (shop.settings.url) return askReader(shop.sellerId, { productId: id });
  // A SKU can pass to a product that replaces this one. Dated long ago, a deletion undoes only the known listings.
  return { news: [deletionOf(id, shop, shop.settings.ids === 'export' ? 1 : Date.now())] };
});

export const shopify: Webhooks = {
  signatureHeader: 'x-shopify-hmac-sha256',
  topicHeader: 'x-shopify-topic',
  testHeader: 'x-shopify-test',
  topics: {
    'orders/create': orderTopic({ isCreation: true }),
    'orders/updated': changedOrder,
    'orders/paid': changedOrder,
    'orders/cancelled': changedOrder,
    'orders/delete': deletedOrder,
    'products/create': changedProduct,
    'products/update': changedProduct,
    'products/delete': deletedProduct,
    'shop/redact': topic(redaction, () => ({
      commands: [set({ eraseAskedAt: Date.now() }), setError(ERASE)],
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
