/** Turns a shop's deliveries into queued events. All of it is harmless to repeat. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { readStored } from '../rankings/read/order.js';
import { InvalidInputError } from '../runtime/errors.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import { parseInput } from '../runtime/events/fields.js';
import { parseKeepingDigits } from '../runtime/events/json-text.js';
import type { Context } from '../runtime/process/context.js';
import type { Topic } from './adapter.js';
import { fieldsRead, type Send } from './mapping.js';
import { isTooOld } from './reader/changes.js';
import { readSellerFacts } from './reader/turn.js';
import { shopify } from './shopify/webhooks.js';
import { type Command, type Connection, change, count, set, setError } from './stored.js';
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

export class Deliveries {
  constructor(
    private readonly context: Context,
    private readonly send: Send,
  ) {}

  /** For a delivery whose signature holds. Resolves once its events, or the job that tells of its fault, are queued. */
  async receive(shop: Connection, topicName: string, body: Buffer, isTest: boolean): Promise<void> {
    const { store, sellerId, fields } = shop;
    const topic = isTest ? undefined : topicOf(shop, topicName);
    const notes = topic ? await this.#read(shop, topic, topicName, body) : [];
    if (Number(fields.refused) > 0) notes.push(set({ refused: 0 }));
    // In a burst, the time is noted once a second.
    if (notes.length === 0 && Date.now() - Number(fields.lastDeliveryAt) < 1000) return;
    await change(store, sellerId, [set({ lastDeliveryAt: Date.now() }), ...notes]);
  }

  async #read(shop: Connection, topic: Topic, name: string, body: Buffer): Promise<Command[]> {
    let data: unknown;
    try {
      data = parseKeepingDigits(body.toString());
      const notes = await this.apply(shop, topic, data);
      // A good delivery ends a failure only if the shop is not polled: otherwise its polls decide.
      const recovers = !shop.settings.url && Number(shop.fields.failures) > 0;
      return recovers ? [set({ failures: 0 }), ...notes] : notes;
    } catch (error) {
      if (data !== undefined && !(error instanceof InvalidInputError)) throw error;
      // The parser's own message would quote the body.
      const reason = error instanceof InvalidInputError ? error.message : 'the body is not JSON';
      const fields = typeof data === 'object' ? fieldsRead(topic.schema, data) : undefined;
      const fits = fields && Buffer.byteLength(JSON.stringify(fields)) < MAX_JOB_BYTES / 2;
      const evidence = fits ? { fields } : { size: body.length, sha256: sha256(body).toString('hex') };
      await this.send([{ type: 'shop.unread', sellerId: shop.sellerId, topic: name, reason, ...evidence }]);
      return [setError(`a delivery of ${name} could not be read: ${reason}`), count('failures')];
    }
  }

  /** Queues the events of a parsed body, and gives the changes to the connection's state. */
  async apply(shop: Connection, topic: Topic, data: unknown): Promise<Command[]> {
    const { store, sellerId } = shop;
    const { events = [], news = [], notes = [] } = await topic.read(parseInput(topic.schema, data), shop);
    const purchase = events.find((event) => event.type === 'purchase');
    const seller = purchase && (await readSellerFacts(this.context, sellerId));
    if (seller && Object.keys(seller.gaps).length > 0) {
      const stored = await readStored(store, sellerId, 'order', `${purchase.orderId}`);
      if (isTooOld(seller, purchase.occurredAt, stored)) return [count('skippedSealed')];
    }
    await this.send(await withListings(store, sellerId, events, news));
    return notes;
  }
}
