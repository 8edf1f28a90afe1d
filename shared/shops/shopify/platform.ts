import { z } from 'zod';
import { expecting } from '../../runtime/events/fields.js';
import { platformId } from '../events.js';
import { type Platform, topic } from '../platform.js';
import { count, isoTime, set } from '../stored.js';
import { order, readOrder } from './order.js';
import { product, readProduct } from './product.js';

/** Topics are not signed, so any body that the shop once signed can come again as a deletion. */
const absent = z.never({ error: 'must be absent from a deletion' }).optional();
const deletion = z.object(
  { id: platformId, line_items: absent, variants: absent },
  expecting('a JSON object'),
);

const wholeOrder = topic(order, readOrder);
const wholeProduct = topic(product, readProduct);

const ERASE = "Shopify asks that the shop's data be erased; if that is right, purge the seller";

export const shopify: Platform = {
  signatureHeader: 'x-shopify-hmac-sha256',
  topicHeader: 'x-shopify-topic',
  topics: {
    'orders/create': wholeOrder,
    'orders/updated': wholeOrder,
    'orders/paid': wholeOrder,
    'orders/cancelled': wholeOrder,
    'orders/delete': topic(deletion, ({ id }, { sellerId, ids, now }) =>
      ids === 'export'
        ? { notes: [count('skippedDeletions')] }
        : { events: [{ type: 'cancel', sellerId, orderId: id, occurredAt: isoTime(now) }] },
    ),
    'products/create': wholeProduct,
    'products/update': wholeProduct,
    // A SKU can pass to a product that replaces this one, so there a deletion undoes only its own product's listings.
    'products/delete': topic(deletion, ({ id }, { ids, now }) => ({
      news: [{ kind: 'deleted', productId: id, variantIds: [], at: ids === 'export' ? 1 : now }],
    })),
    'shop/redact': topic(z.object({ line_items: absent, variants: absent }), (_body, { now }) => ({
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
