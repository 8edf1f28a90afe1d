/** Turns a shop's deliveries into queued events. All of it is harmless to repeat. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { readStored } from '../rankings/read/order.js';
import { readSellerFacts } from '../rankings/sellers/gaps.js';
import { InvalidInputError } from '../runtime/errors.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import { parseInput } from '../runtime/events/fields.js';
import { parseKeepingDigits } from '../runtime/events/json-text.js';
import type { Topic } from './adapter.js';
import { type Command, type Connection, change, count, set, setError } from './connection.js';
import { fieldsRead, type Send } from './mapping.js';
import { isTooOld } from './reader/changes.js';
import { shopify } from './shopify/webhooks.js';
import { withListings } from './variants.js';
import { woocommerce } from './woocommerce/webhooks.js';

export const PLATFORMS = { shopify, woocommerce };

const sha256 = (bytes: Buffer | string): Buffer => createHash('sha256').update(bytes).digest();

/** Shopify signs the webhooks of an app with the app's secret, and those made in its admin with the shop's. */
export function isSigned({ settings }: Connection, body: Buffer, signature: string): boolean {
  const secrets = [settings.secret, settings.platform === 'shopify' && settings.keySecret];
  return secrets.some(
    (secret) =>
      secret &&
      timingSafeEqual(sha256(signature), sha256(createHmac('sha256', secret).update(body).digest('base64'))),
  );
}

export function topicOf({ settings }: Connection, name: string): Topic | undefined {
  const { topics } = PLATFORMS[settings.platform];
  return Object.hasOwn(topics, name) ? topics[name] : undefined;
}

/** Queues the events of a parsed body, and gives the changes to the connection's state. */
export async function applyDelivery(
  shop: Connection,
  topic: Topic,
  data: unknown,
  send: Send,
): Promise<Command[]> {
  const { store, sellerId } = shop;
  const { events = [], news = [], commands = [] } = await topic.read(parseInput(topic.schema, data), shop);
  const purchase = events.find((event) => event.type === 'purchase');
  const seller = purchase && (await readSellerFacts(store, sellerId, shop.config.TIME_ZONE));
  if (seller && Object.keys(seller.gaps).length > 0) {
    const stored = await readStored(store, sellerId, 'order', `${purchase.orderId}`);
    if (isTooOld(seller, purchase.occurredAt, stored)) return [count('skippedSealed')];
  }
  await send(await withListings(store, sellerId, events, news));
  return commands;
}

/** The same for a raw body. One that cannot be read becomes a failed job. */
async function readDelivery(shop: Connection, name: string, body: Buffer, send: Send): Promise<Command[]> {
  const topic = topicOf(shop, name);
  if (!topic) return [];
  let data: unknown;
  try {
    data = parseKeepingDigits(body.toString());
    const commands = await applyDelivery(shop, topic, data, send);
    // A good delivery ends a failure only if the shop is not polled: otherwise its polls decide.
    const recovers = !shop.settings.url && Number(shop.fields.failures) > 0;
    return recovers ? [set({ failures: 0 }), ...commands] : commands;
  } catch (error) {
    if (data !== undefined && !(error instanceof InvalidInputError)) throw error;
    // The parser's own message would quote the body.
    const reason = error instanceof InvalidInputError ? error.message : 'the body is not JSON';
    const fields = typeof data === 'object' ? fieldsRead(topic.schema, data) : undefined;
    const fits = fields && Buffer.byteLength(JSON.stringify(fields)) < MAX_JOB_BYTES / 2;
    const evidence = fits ? { fields } : { size: body.length, sha256: sha256(body).toString('hex') };
    await send([{ type: 'shop.unread', sellerId: shop.sellerId, topic: name, reason, ...evidence }]);
    return [setError(`a delivery of ${name} could not be read: ${reason}`), count('failures')];
  }
}

/** For a delivery whose signature holds; a test has no `topic`. Resolves once all that follows from it is queued. */
export async function receiveDelivery(
  shop: Connection,
  topic: string | null,
  body: Buffer,
  send: Send,
): Promise<void> {
  const { store, sellerId, fields } = shop;
  const commands = topic ? await readDelivery(shop, topic, body, send) : [];
  if (Number(fields.refused) > 0) commands.push(set({ refused: 0 }));
  // In a burst, the time is noted once a second.
  if (commands.length === 0 && Date.now() - Number(fields.lastDeliveryAt) < 1000) return;
  await change(store, sellerId, [set({ lastDeliveryAt: Date.now() }), ...commands]);
}
