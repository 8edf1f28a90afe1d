import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { InvalidInputError } from '../runtime/errors.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import { parseInput } from '../runtime/events/fields.js';
import { parseKeepingDigits } from '../runtime/events/json-text.js';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/log.js';
import { isSkipped } from './orders.js';
import { occasionOf, type Platform, type Topic } from './platform.js';
import { withDelists } from './products.js';
import { fieldsRead, type Send } from './reading.js';
import type { Settings } from './settings.js';
import { shopify } from './shopify/platform.js';
import { type Command, type Connection, change, count, failure, set } from './stored.js';
import { woocommerce } from './woocommerce/platform.js';

export const PLATFORMS: Record<Settings['platform'], Platform> = { shopify, woocommerce };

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

/** Turns a shop's deliveries into queued events. All of it is harmless to repeat. */
export class Deliveries {
  readonly #mayLog = throttle();

  constructor(
    private readonly context: Context,
    private readonly send: Send,
  ) {}

  /** Notes a delivery whose signature is wrong, as happens to all of them when the shop's secret has changed. */
  async refuse({ sellerId }: Connection): Promise<void> {
    const { store, log } = this.context;
    if (this.#mayLog())
      log.warn({ sellerId }, "refused a delivery that is not signed with the shop's secret");
    await change(store, sellerId, [count('refused'), set({ lastRefusedAt: Date.now() })]);
  }

  /** For a delivery whose signature holds. Resolves once its work, or the job that tells of its fault, is queued. */
  async receive(connection: Connection, topicName: string, body: Buffer, isTest: boolean): Promise<void> {
    const [now, { sellerId, fields }] = [Date.now(), connection];
    const topic = isTest ? undefined : topicOf(connection, topicName);
    const notes = topic ? await this.#read(connection, topic, topicName, body, now) : [];
    if (Number(fields.refused) > 0) notes.push(set({ refused: 0 }));
    // In a burst, the time is noted once a second.
    if (notes.length === 0 && now - Number(fields.lastDeliveryAt) < 1000) return;
    await change(this.context.store, sellerId, [set({ lastDeliveryAt: now }), ...notes]);
  }

  async #read(
    connection: Connection,
    topic: Topic,
    name: string,
    body: Buffer,
    now: number,
  ): Promise<Command[]> {
    let data: unknown;
    try {
      data = parseKeepingDigits(body.toString());
      const notes = await this.apply(connection, topic, data, now);
      // The state of a shop that is polled is that of its polls.
      const recovers = !connection.settings.url && Number(connection.fields.failures) > 0;
      return recovers ? [set({ failures: 0 }), ...notes] : notes;
    } catch (error) {
      if (data !== undefined && !(error instanceof InvalidInputError)) throw error;
      // The parser's own message would quote the body.
      const reason = error instanceof InvalidInputError ? error.message : 'the body is not JSON';
      const fields = typeof data === 'object' ? fieldsRead(topic.schema, data) : undefined;
      const fits = fields && Buffer.byteLength(JSON.stringify(fields)) < MAX_JOB_BYTES / 2;
      const evidence = fits ? { fields } : { size: body.length, sha256: sha256(body).toString('hex') };
      await this.send([
        { type: 'shop.unread', sellerId: connection.sellerId, topic: name, reason, ...evidence },
      ]);
      return failure(`a delivery of ${name} could not be read: ${reason}`, now);
    }
  }

  /** Queues what a body comes to, and gives the changes to the connection's state. */
  async apply(connection: Connection, topic: Topic, data: unknown, now: number): Promise<Command[]> {
    const [{ store }, { sellerId, fields }] = [this.context, connection];
    const occasion = occasionOf(this.context, connection, now);
    const { events = [], news = [], notes = [] } = await topic.read(parseInput(topic.schema, data), occasion);
    const purchase = events.find((event) => event.type === 'purchase');
    if (purchase && (await isSkipped(this.context, sellerId, fields, purchase)))
      return [count('skippedSealed')];
    await this.send(await withDelists(store, sellerId, { events, news }));
    return notes;
  }
}
