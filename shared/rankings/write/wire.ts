// To be deleted once the corrections use `replaceOrders`.
import type { Store } from '../../runtime/redis/store.js';
import { UNKNOWN_ORDER } from '../orders/order.js';
import { readRecord } from '../orders/record.js';
import { replaceOrders } from './writer.js';

export type Change = {
  field: string;
  expected: string;
  record: string;
  effects: unknown[];
  [more: string]: unknown;
};

export async function writeParts(
  store: Store,
  [part]: { sellerId: string; changes: Change[] }[],
  { holder }: { defaultZone: string; holder: string },
  _now: number,
): Promise<{ held?: true; error?: string; zone?: string; verdicts?: object }[]> {
  const orders = (part?.changes ?? []).map(({ field, expected, record }) => ({
    field,
    stored: expected,
    after: record ? readRecord(record) : UNKNOWN_ORDER,
  }));
  await replaceOrders(store, part?.sellerId ?? '', holder, orders);
  return [];
}
