import { createHmac } from 'node:crypto';
import { KEYS } from './stand-in.js';

const HEADERS = {
  shopify: ['x-shopify-topic', 'x-shopify-hmac-sha256'],
  woocommerce: ['x-wc-webhook-topic', 'x-wc-webhook-signature'],
};

/** A request as the platform would sign it. */
export function delivery(platform, topic, body, { sellerId = 's', secret = KEYS.secret, headers = {} } = {}) {
  const payload = typeof body === 'string' ? body : JSON.stringify(body);
  const [topicHeader, signatureHeader] = HEADERS[platform];
  const signature = createHmac('sha256', secret).update(payload).digest('base64');
  return {
    method: 'POST',
    url: `/hooks/${platform}/${encodeURIComponent(sellerId)}`,
    headers: {
      'content-type': 'application/json',
      [topicHeader]: topic,
      [signatureHeader]: signature,
      ...headers,
    },
    payload,
  };
}
