import { DAY_MS } from '../../runtime/events/fields.js';
import { readEntry } from '../catalogue/entry.js';
import { dayKey, readDayKey } from '../keys.js';
import { readDayToken } from '../orders/record.js';
import { addTo, type Findings, type Sum } from './findings.js';
import type { HeldSeller, Stored, Wanted } from './held.js';
import { isDay, type Recount } from './recount.js';

/** A board that neither the index nor an order leads to is looked for this many days around them, and around today. */
const STRAY_REACH = 31;

const BOOKS = {
  meta: { type: 'hash', what: 'settings' },
  days: { type: 'zset', what: 'the index of days' },
  sealed: { type: 'set', what: 'sealed days' },
  listing: { type: 'hash', what: 'delistings' },
  unmatched: { type: 'zset', what: 'orders with no purchase' },
  names: { type: 'hash', what: 'names', unread: true },
  dropped: { type: 'set', what: 'dropped days' },
  totals: { type: 'hash', what: 'totals' },
  catalogue: { type: 'hash', what: 'the catalogue' },
  categories: { type: 'hash', what: 'categories' },
} as const;

/** A seller's keys other than its orders and boards. */
export type Books = Record<keyof typeof BOOKS, Stored>;

export async function readBooks(seller: HeldSeller, findings: Findings): Promise<Books> {
  const books = {} as Books;
  const wanted = Object.entries(BOOKS).map(([name, book]) => ({ ...book, name, key: seller.key(name) }));
  for await (const stored of seller.read<Wanted & { name: string; what: string }>(wanted)) {
    findings.checkType(stored.what, stored, stored.name !== 'sealed');
    books[stored.name as keyof Books] = stored;
  }
  return books;
}

export const isDelisted = ({ listing }: Books, product: string): boolean =>
  Math.abs(Number(listing.entries.get(product))) % 2 === 1;

/** A seller's days, by what retention has done to them. */
export interface Calendar {
  /** Those that have, or should have, boards. Ascending. */
  kept: number[];
  sealed: Set<number>;
  dropped: Set<number>;
}

function daysIn({ entries }: Stored): number[] {
  return [...entries.keys()].flatMap((name) => {
    const day = readDayKey(name);
    return isDay(day) && Number.isInteger(day) && dayKey(day) === name ? [day] : [];
  });
}

/** Also checks the index of days, by which ranges are summed and old boards are dropped. */
export async function readCalendar(
  seller: HeldSeller,
  books: Books,
  counted: Recount,
  findings: Findings,
): Promise<Calendar> {
  const now = Date.now();
  const sealed = new Set([...books.sealed.entries.keys()].map(readDayToken).filter(isDay));
  const known = new Set([...daysIn(books.days), ...counted.days.keys()]);
  const near = new Set(sealed);
  for (const day of [...known, Math.floor(now / DAY_MS)])
    for (let other = day - STRAY_REACH; other <= day + STRAY_REACH; other++) near.add(other);
  const strays = await seller.daysWithBoards([...near].filter((day) => !known.has(day)));
  const kept = [...known, ...strays].sort((a, b) => a - b);

  const index = new Map<string, Sum>();
  for (const day of kept) {
    const [second, arrival] = [books.days.entries.get(dayKey(day)), counted.days.get(day)?.arrival];
    if (arrival !== undefined) index.set(dayKey(day), Math.max(arrival, Number(second ?? 0)));
    else if (sealed.has(day)) index.set(dayKey(day), Number(second ?? Math.ceil(now / 1000)));
    // An edit or an unfinished rezone may have left the day without orders.
    else if (second && (counted.otherDays?.has(day) !== false || books.meta.entries.has('filling')))
      index.set(dayKey(day), Number(second));
  }
  findings.checkMembers(BOOKS.days.what, books.days, index);

  return { kept, sealed, dropped: new Set(daysIn(books.dropped)) };
}

/** The counts and lists that follow from other keys. */
export function checkBooks(books: Books, counted: Recount, findings: Findings): void {
  const { meta, listing, unmatched, catalogue, categories } = books;
  const delisted = [...listing.entries.keys()].filter((product) => isDelisted(books, product)).length;
  if (delisted > 0 || meta.entries.has('delisted'))
    findings.checkMember('the number of delisted products', meta, 'delisted', delisted);
  if (books.sealed.entries.size > 0) findings.checkMember('the mark of sealed days', meta, 'sealed', 1);
  if (counted.days.size > 0 && !meta.entries.has('zone'))
    findings.checkMember('the time zone', meta, 'zone', 'a zone: set it with rezone', false);
  if (meta.entries.has('filling'))
    findings.checkMember('an unfinished rezone or restore: run it again', meta, 'filling', undefined, false);

  const waiting = [...counted.unmatched].map(([field, second]): [string, Sum | string] => [
    field,
    unmatched.entries.get(field) ?? second,
  ]);
  findings.checkMembers(BOOKS.unmatched.what, unmatched, new Map(waiting));

  const listed = new Map<string, Sum>();
  for (const [product, value] of catalogue.entries) {
    try {
      for (const category of readEntry(value).categories ?? []) addTo(listed, category, 1);
    } catch {
      findings.checkMember('an unreadable catalogue entry', catalogue, product);
    }
  }
  findings.checkMembers(BOOKS.categories.what, categories, listed);
}
