import { InvalidInputError } from '../runtime/errors.js';
import { APPLIED, defineJobs, type JobDefinition, type Outcome, rejected } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { type Command, change, readConnection, readFields, set, shopsKey, want } from './connection.js';
import type { DatabaseSource } from './database/source.js';
import { type ShopEvent, shopQueue } from './events.js';
import type { Send } from './mapping.js';
import { ShopScheduler } from './reader/schedule.js';
import { applyDelivery, topicOf } from './webhooks.js';

type Of<Type> = Extract<ShopEvent, { type: Type }>;

/** Only leaves a request for the shop's reader, so that no job waits for a shop. */
async function askReader({ store }: Context, event: Of<'shop.read'>): Promise<Outcome> {
  const { sellerId, orderId, productId } = event;
  if (!JSON.parse((await readFields(store, sellerId))?.settings ?? '{}').url)
    return { kind: 'repeat', warning: 'the seller is not connected to a shop that can be read' };
  const wanted: Command[] = [];
  if (orderId) wanted.push(want(`order ${orderId}`));
  if (productId) wanted.push(want(`product ${productId}`));
  await change(store, sellerId, wanted.length > 0 ? wanted : [want('reread')]);
  await store.redis.zadd(shopsKey(store), 'XX', 'LT', Date.now(), sellerId);
  return APPLIED;
}

/** Fails as the delivery did, unless the cause has been fixed. */
async function retryDelivery(context: Context, send: Send, event: Of<'shop.unread'>): Promise<Outcome> {
  const { sellerId, topic: name, fields, reason } = event;
  const shop = await readConnection(context, sellerId);
  const topic = shop && topicOf(shop, name);
  // What the reader could not read, it tries again by itself.
  if (!topic || !fields || shop.settings.platform === 'woocommerce') return rejected(`${name}: ${reason}`);
  try {
    const commands = await applyDelivery(shop, topic, fields, send);
    await change(context.store, sellerId, [set({ failures: 0 }), ...commands]);
    return APPLIED;
  } catch (error) {
    if (error instanceof InvalidInputError) return rejected(`${name}: ${error.message}`);
    throw error;
  }
}

/** The `shop` queue's handler, with the reading of shops and of the database beside it. */
export const shopJobs = (send: Send, source?: DatabaseSource): JobDefinition<typeof shopQueue> =>
  defineJobs({
    queue: shopQueue,
    batchSize: 200,
    open(context) {
      const scheduler = new ShopScheduler(context, send, source);
      const handle = (event: ShopEvent): Promise<Outcome> =>
        event.type === 'shop.read' ? askReader(context, event) : retryDelivery(context, send, event);
      return {
        async handle(events) {
          const outcomes = await Promise.all(events.map(handle));
          // Starts the reader now, rather than at its next check. If this fails, that check says why.
          await scheduler.startDueTurns().catch(() => {});
          return outcomes;
        },
        close: () => scheduler.stop(),
      };
    },
  });
