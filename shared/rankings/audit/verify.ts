import { isoDate } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { listUnmatched } from '../orders/anomalies.js';
import { checkBooks, readBooks, readCalendar } from './books.js';
import { checkFigures } from './figures.js';
import { type Difference, Findings } from './findings.js';
import { type Edit, type HeldSeller, type WorkOptions, withHeld } from './held.js';
import { recount } from './recount.js';

const EDITS_PER_STEP = 1000;

export interface VerifyOptions extends WorkOptions {
  /** Mends the differences whose right value is known. */
  repair?: boolean;
}

export interface Verification {
  sellerId: string;
  /** The orders and credits that were recounted. */
  orders: number;
  differences: Difference[];
  uncheckable: {
    /** Days that have lost orders to retention, so that no recount can check them. */
    sealedDays: string[];
    /** Days that have lost their boards. With any, all-time figures are checked only in sum. */
    droppedDays: string[];
    /** True until the backfill has given the seller its totals. */
    totals: boolean;
  };
}

type Checked = Omit<Verification, 'sellerId' | 'differences'>;

const NOTHING: Checked = { orders: 0, uncheckable: { sealedDays: [], droppedDays: [], totals: false } };

const dates = (days: Set<number>): string[] => [...days].sort((a, b) => a - b).map(isoDate);

async function check(seller: HeldSeller, findings: Findings): Promise<Checked> {
  const books = await readBooks(seller, findings);
  if (books.sealed.wrongType || (books.meta.entries.has('sealed') && books.sealed.entries.size === 0)) {
    // Any day may have lost orders, and a repair would take their sales away.
    const what = 'sealed days, without which nothing can be checked';
    findings.add({ what, key: books.sealed.key, member: null, found: null, expected: 'some days' });
    return NOTHING;
  }
  const counted = await recount(seller, findings);
  checkBooks(books, counted, findings);
  const calendar = await readCalendar(seller, books, counted, findings);
  const audit = { seller, books, calendar, counted, findings };
  await checkFigures(audit);
  return {
    orders: counted.records,
    uncheckable: {
      sealedDays: dates(calendar.sealed),
      droppedDays: dates(calendar.dropped),
      totals: books.meta.entries.has('zone') && !books.meta.entries.has('counted'),
    },
  };
}

/** In an order in which an interruption loses nothing: a figure that moves is set before it is removed. */
async function mend(seller: HeldSeller, edits: Edit[]): Promise<void> {
  const atOnce = ([command, key]: Edit): boolean => command === 'UNLINK' || key === seller.key('totals');
  const removes = ([command]: Edit): number => Number(command === 'ZREM' || command === 'HDEL');
  await seller.edit(edits.filter(atOnce));
  const others = edits.filter((edit) => !atOnce(edit)).sort((a, b) => removes(a) - removes(b));
  for (let from = 0; from < others.length; from += EDITS_PER_STEP)
    await seller.edit(others.slice(from, from + EDITS_PER_STEP));
  await listUnmatched(seller.store, seller.sellerId);
  await sellersChanged(seller.store, [seller.sellerId]);
}

/** A difference counts as repaired only if a second check does not find it. */
async function repair(seller: HeldSeller, { differences, edits }: Findings): Promise<Difference[]> {
  await mend(seller, edits);
  const left = new Findings();
  await check(seller, left);
  const place = ({ key, member }: Difference): string => JSON.stringify([key, member]);
  const places = new Set(left.differences.map(place));
  const gone = differences.filter((difference) => !places.has(place(difference)));
  return [...gone.map((difference) => ({ ...difference, repaired: true })), ...left.differences];
}

/** Compares a seller's figures with a recount of its orders, while its events wait. */
export async function verifySeller(
  store: Store,
  sellerId: string,
  options: VerifyOptions = {},
): Promise<Verification> {
  const findings = new Findings();
  const { meta } = sellerKeys(store.keyspace, sellerId);
  const type = await store.redis.type(meta);
  if (type !== 'hash' && type !== 'none') {
    const what = 'settings, without which nothing can be checked';
    findings.add({ what, key: meta, member: null, found: `a ${type}`, expected: 'a hash' });
    return { sellerId, ...NOTHING, differences: findings.differences };
  }
  const verification = await withHeld(store, sellerId, options, async (seller) => {
    const checked = await check(seller, findings);
    const mends = options.repair && findings.edits.length > 0;
    return {
      sellerId,
      ...checked,
      differences: mends ? await repair(seller, findings) : findings.differences,
    };
  });
  if (verification.differences.every(({ repaired }) => repaired))
    await store.redis.zrem(fleetKeys(store.keyspace).differing, sellerId);
  return verification;
}
