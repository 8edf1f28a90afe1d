import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, sellerKeys } from '../keys.js';
import { dayToken } from '../orders/record.js';
import { type DayRange, daysOf } from './period.js';
import type { Completeness } from './queries.js';

const readDropped = script<number>(import.meta.url, 'read-dropped');

export function completeness(incomplete: Completeness['incomplete'] | false): Completeness {
  return incomplete ? { complete: false, incomplete } : { complete: true };
}

/** Whether retention has dropped a day of the range. Ask after reading the figures, as it may do so in between. */
export async function lacksDays(store: Store, sellerId: string, range: DayRange): Promise<boolean> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const days = daysOf(range).flatMap((day) => [dayKey(day), dayToken(day)]);
  return (await readDropped(store, [meta], [base, ...days])) === 1;
}
