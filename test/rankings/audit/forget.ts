import { bucketOf, dayKey, sellerKeys } from '../../../shared/rankings/keys.js';
import { readRecord } from '../../../shared/rankings/orders/record.js';
import { closeOldDays, restOf } from '../../../shared/rankings/sellers/retention.js';

/** Leaves seller `s` as the migration does if format 1 had forgotten this order. */
export async function seal({ redis, store }, orderId) {
  const { base, meta } = sellerKeys(store.keyspace, 's');
  const bucket = `${base}:orders:${bucketOf(orderId)}`;
  const order = readRecord(await redis.hget(bucket, orderId));
  const { day } = order.purchase;
  for (const [name, added] of restOf(orderId, order))
    await redis.hincrby(`${base}:rest`, `${dayKey(day)}:${name}`, added);
  await redis.hdel(bucket, orderId);
  await redis.hset(meta, 'gaps', JSON.stringify({ sealed: [day] }));
}

/** Closes every seller's days before this date. */
export const closeBefore = ({ store }, date) =>
  closeOldDays(store, Date.now() - Date.parse(`${date}T12:00:00Z`));
