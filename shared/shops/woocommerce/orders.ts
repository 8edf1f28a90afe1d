/** Brings orders as the shop has them into the figures. */
import { BUCKETS, recordId, sellerKeys } from '../../rankings/keys.js';
import { isVoid, type Order } from '../../rankings/orders/order.js';
import { readValue } from '../../rankings/orders/record.js';
import { readStored } from '../../rankings/read/order.js';
import { readPairs } from '../../rankings/sellers/stored.js';
import { platformId } from '../events.js';
import { isSealed } from '../platform.js';
import { withDelists } from '../products.js';
import { checkEvents, type Outgoing } from '../reading.js';
import { type Command, count, isoTime } from '../stored.js';
import type { Item } from './api.js';
import { NO_SALE, order, readOrder, type Sale } from './order.js';
import { type Turn, want } from './turn.js';

export const ORDERS = '/wc/v3/orders';
/** The shop is not even asked for the buyer. */
export const ORDER_FIELDS = [...Object.keys(order.shape), 'date_modified_gmt'].join();

export const hasRefunds = ({ refunds }: Item): boolean => Array.isArray(refunds) && refunds.length > 0;

/** Undefined if it cannot be read. */
async function saleOf(turn: Turn, item: Item, revision: number): Promise<Sale | undefined> {
  const { status } = item;
  if (typeof status === 'string' && !turn.connection.settings.statuses.includes(status)) return NO_SALE;
  const refunds = hasRefunds(item)
    ? await turn.api.all(`${ORDERS}/${item.id}/refunds`, { _fields: 'id,line_items' })
    : [];
  return turn.read('order', order, { ...item, refunds }, (body) => {
    const sale = readOrder(body, turn.terms, revision);
    checkEvents(sale.purchase ? [sale.purchase, ...sale.events] : []);
    return sale;
  });
}

/** Whether the figures hold just this already. `sent` is the revision last queued, which may still be on its way. */
function isCounted({ purchase }: Sale, stored: Order | null, sent: number, connectedAt: number): boolean {
  if (sent > Math.max(stored?.purchase?.revision ?? 0, stored?.cancelled ?? 0)) return false;
  if (stored?.cancelled === Number.POSITIVE_INFINITY) return true;
  const counted = stored && !isVoid(stored) ? stored.purchase : undefined;
  if (!purchase || !counted) return !purchase && !counted;
  const describe = (
    lines: { productId: unknown; quantity: number; amount?: number | null | undefined }[],
  ): string =>
    `${lines.map(({ productId, quantity, amount }) => `${productId} ${quantity} ${amount}`).sort()}`;
  return (
    // One from before the connection is written once, which marks it as the shop's.
    counted.revision >= connectedAt &&
    isoTime(counted.occurredAt) === purchase.occurredAt &&
    describe(counted.lines) === describe(purchase.lines)
  );
}

/** Queues what has changed of orders that were read after `revision` was taken. */
export async function takeOrders(
  turn: Turn,
  items: Item[],
  revision: number,
  countSkips = true,
): Promise<void> {
  if (items.length === 0) return;
  const [{ store }, { sellerId, fields }] = [turn.context, turn.connection];
  const orderIds = items.map(({ id }) => id);
  const sent = (await turn.change([['ZMSCORE', 'shop:sent', ...orderIds]])) as (string | null)[];
  const stored = await Promise.all(orderIds.map((orderId) => readStored(store, sellerId, 'order', orderId)));

  const [events, news, notes]: [Outgoing[], Sale['news'], Command[]] = [[], [], []];
  for (const [index, item] of items.entries()) {
    const sale = await saleOf(turn, item, revision);
    if (!sale || isCounted(sale, stored[index] ?? null, Number(sent[index]), Number(fields.connectedAt)))
      continue;
    if (sale.purchase && (await isSealed(store, turn.connection, sale.purchase))) {
      if (countSkips) notes.push(count('skippedSealed'));
      continue;
    }
    events.push(sale.purchase ?? { type: 'cancel', sellerId, orderId: item.id, revision }, ...sale.events);
    news.push(...sale.news);
    notes.push(['ZADD', 'shop:sent', revision, item.id]);
  }
  await turn.queue(await withDelists(store, sellerId, { events, news }), notes);
}

export async function takeOrder(turn: Turn, id: string): Promise<void> {
  const revision = turn.tick();
  const item = await turn.api.one(
    `${ORDERS}/${id}`,
    { _fields: ORDER_FIELDS },
    'woocommerce_rest_shop_order_invalid_id',
  );
  await takeOrders(turn, [item ?? { id, status: '' }], revision);
}

const IDS_PER_REQUEST = 100;

/**
 * One step of looking for counted orders, placed after `since`, that the shop no longer lists. Each is then read
 * by itself, so only the shop's word cancels it. Gives the bucket to go on from, or undefined at the end.
 */
export async function findGoneOrders(turn: Turn, first: number, since: number): Promise<number | undefined> {
  const [{ store }, { sellerId, fields }] = [turn.context, turn.connection];
  const { base } = sellerKeys(store.keyspace, sellerId);
  const orderIds: string[] = [];
  let bucket = first;
  for (; bucket < BUCKETS && orderIds.length < IDS_PER_REQUEST; bucket++) {
    for (const [field, value] of await readPairs(store, 'HSCAN', `${base}:orders:${bucket}`)) {
      const [{ kind, id }, { order: stored }] = [recordId(field), readValue(value)];
      const { revision = 0, occurredAt = 0 } = stored.purchase ?? {};
      const isOurs =
        kind === 'order' && revision >= Number(fields.connectedAt) && platformId.safeParse(id).success;
      if (isOurs && occurredAt >= since && !isVoid(stored)) orderIds.push(id);
    }
  }
  for (let from = 0; from < orderIds.length; from += IDS_PER_REQUEST) {
    const some = orderIds.slice(from, from + IDS_PER_REQUEST);
    const listed = await turn.api.list(ORDERS, {
      include: some.join(),
      per_page: IDS_PER_REQUEST,
      _fields: 'id',
    });
    const gone = some.filter((orderId) => !listed.some(({ id }) => id === orderId));
    await turn.queue([], want('order', gone, Date.now()));
  }
  return bucket < BUCKETS ? bucket : undefined;
}
