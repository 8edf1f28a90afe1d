import { z } from 'zod';
import { expecting } from '../../runtime/events/fields.js';
import { type Topic, topic, type Webhooks } from '../adapter.js';
import { platformId } from '../events.js';
import { required } from '../mapping.js';

const named = z.object(
  { id: platformId.optional(), code: z.string().optional() },
  expecting('a JSON object'),
);

/** Deliveries cannot be put in sequence, so one only names what to read from the shop. */
function topicsOf(resource: 'order' | 'product'): [string, Topic][] {
  const naming = topic(named, ({ id, code }, { sellerId }) => {
    // What was deleted before its delivery comes as an error, with no id. A reread finds it gone.
    if (!id && code) return {};
    return { events: [{ type: 'shop.read', sellerId, [`${resource}Id`]: required('id', id) }] };
  });
  return ['created', 'updated', 'deleted', 'restored'].map((event) => [`${resource}.${event}`, naming]);
}

export const woocommerce: Webhooks = {
  signatureHeader: 'x-wc-webhook-signature',
  topicHeader: 'x-wc-webhook-topic',
  topics: Object.fromEntries([...topicsOf('order'), ...topicsOf('product')]),
  ping: /^webhook_id=\d+$/,
  setUp: (address) => [
    'In WooCommerce, under Settings > Advanced > Webhooks, add an active webhook with your secret for each topic:',
    '  order.created, order.updated, order.deleted, order.restored',
    '  product.created, product.updated, product.deleted, product.restored',
    `  Delivery URL: ${address}`,
  ],
};
