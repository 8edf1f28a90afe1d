import { InvalidInputError } from '../runtime/errors.js';
import { APPLIED, defineJobs, type JobDefinition, type Outcome, rejected } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { Deliveries, topicOf } from './deliveries.js';
import { type ShopEvent, shopQueue } from './events.js';
import { Readers } from './readers.js';
import type { Send } from './reading.js';
import { change, readConnection, readFields, set, shopsKey, want } from './stored.js';

type Of<Type> = Extract<ShopEvent, { type: Type }>;

/** Only leaves a request for the shop's reader, so that no job waits for a shop. */
async function askReader({ store }: Context, event: Of<'shop.read'>, now: number): Promise<Outcome> {
  const { sellerId, orderId, productId } = event;
  if (!JSON.parse((await readFields(store, sellerId))?.settings ?? '{}').url)
    return { kind: 'repeat', warning: 'the seller is not connected to a shop that can be read' };
  const asked = [
    ...want(orderId ? [['orders', orderId]] : [], now),
    ...want(productId ? [['products', productId]] : [], now),
  ];
  await change(store, sellerId, asked.length > 0 ? asked : [['ZADD', 'shop:wanted', now, 'reread']]);
  await store.redis.zadd(shopsKey(store), 'XX', 'LT', now, sellerId);
  return APPLIED;
}

/** Fails as it did before, unless the cause has been fixed. */
async function readAgain(
  context: Context,
  deliveries: Deliveries,
  event: Of<'shop.unread'>,
  now: number,
): Promise<Outcome> {
  const { sellerId, topic: name, fields, reason } = event;
  const connection = await readConnection(context, sellerId);
  const topic = connection && topicOf(connection, name);
  // What the reader could not read, it tries again by itself.
  if (!topic || !fields || connection.settings.platform === 'woocommerce')
    return rejected(`${name}: ${reason}`);
  try {
    const notes = await deliveries.apply(connection, topic, fields, now);
    await change(context.store, sellerId, [set({ failures: 0 }), ...notes]);
    return APPLIED;
  } catch (error) {
    if (error instanceof InvalidInputError) return rejected(`${name}: ${error.message}`);
    throw error;
  }
}

/** The `shop` queue's handler, with the readers of the shops beside it. */
export const shopJobs = (send: Send): JobDefinition<typeof shopQueue> =>
  defineJobs({
    queue: shopQueue,
    batchSize: 200,
    open(context) {
      const [deliveries, readers] = [new Deliveries(context, send), new Readers(context, send)];
      const handle = (event: ShopEvent, now: number): Promise<Outcome> =>
        event.type === 'shop.read'
          ? askReader(context, event, now)
          : readAgain(context, deliveries, event, now);
      return {
        handle: (events, now) => Promise.all(events.map((event) => handle(event, now))),
        close: () => readers.stop(),
      };
    },
  });
