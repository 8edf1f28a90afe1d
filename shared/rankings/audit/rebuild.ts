/** Changes that the holder of a seller's lock makes to all of it. */
import { BUCKET_NAMES } from '../keys.js';
import { listUnmatched, noteMatched } from '../orders/anomalies.js';
import { inZone } from '../orders/order.js';
import { writeRecord } from '../orders/record.js';
import type { Edit, SellerAccess } from '../sellers/access.js';
import { Comparison, type Finding } from './compare.js';
import { readValidRecord } from './recount.js';

const RECORDS_PER_EDIT = 500;

export async function applyFixes(seller: SellerAccess, findings: Finding[]): Promise<void> {
  const { store, sellerId } = seller;
  const fixes = findings.flatMap(({ fix }) => (fix ? [fix] : []));
  await seller.edit(fixes);
  const removed = fixes.filter(([command, key]) => command === 'ZREM' && key === seller.key('unmatched'));
  const matched = removed.map(([, , field = '']) => ({ sellerId, field }));
  await noteMatched(store, matched);
}

/** Makes all that follows from the orders equal to their recount. */
export async function rebuild(seller: SellerAccess): Promise<void> {
  await new Comparison(seller, (findings) => applyFixes(seller, findings)).run();
  await listUnmatched(seller.store, seller.sellerId);
}

/** Puts each order on its day in the zone, and says how many moved. A `rebuild` must follow. */
export async function moveOrders(seller: SellerAccess, zone: string): Promise<number> {
  const edits: Edit[] = [];
  let moved = 0;
  for await (const { name, pairs } of seller.read(BUCKET_NAMES)) {
    for (const [field, record] of pairs) {
      const before = readValidRecord(record);
      const after = before && inZone(before, zone);
      if (!after || after === before) continue;
      edits.push(['HSET', seller.key(name), field, writeRecord(after)]);
      moved++;
    }
    if (edits.length >= RECORDS_PER_EDIT) await seller.edit(edits.splice(0));
  }
  await seller.edit(edits);
  return moved;
}
