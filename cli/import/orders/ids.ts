// Chooses the ids of an order's purchases and credits, so that nothing counts twice however its rows come in files.
import { createHash } from 'node:crypto';
import type { Order, Purchase } from '../../../shared/rankings/orders/order.js';
import { refusalOf } from '../../../shared/rankings/sellers/gaps.js';
import { DAY_MS, id } from '../../../shared/runtime/events/fields.js';
import { dayIn, isoDate } from '../../../shared/runtime/events/time-zone.js';
import { groupBy, sumOf } from '../collections.js';
import type { Report } from '../report.js';
import type { OrderLine } from './lines.js';
import type { OrderRows } from './orders.js';
import type { Products } from './products.js';
import type { Kind, Seller } from './sellers.js';
import { Tally } from './tally.js';

/** One order on its way from rows to events. */
export interface Draft extends OrderRows {
  seller: Seller;
  report: Report;
  /** Set if the files give products' details. */
  products: Products | undefined;
  /** It is cancelled, or Shopify has reversed its payment. */
  isVoid: boolean;
  /** What Redis has under the ids that it may use, by kind and id. */
  stored: Map<string, Order | null>;
}

type Sale = [id: string, lines: OrderLine[]];
type Credit = [id: string, tally: Tally];

export const storedAs = (draft: Draft, kind: Kind, id: string): Purchase | undefined =>
  draft.stored.get(kind + id)?.purchase;

/** Depends on the file alone, so that a return has one id whatever else is imported, and in whichever zone. */
function datedId(orderId: string, date: number): string {
  const plain = `${orderId}@${isoDate(date)}`;
  return id.safeParse(plain).success ? plain : createHash('sha256').update(plain).digest('hex');
}

/** Reads all that the functions below may ask `storedAs` for. */
export async function lookUp(draft: Draft, lines: OrderLine[]): Promise<void> {
  const { orderId, dailyDate, seller, stored } = draft;
  const dates = new Set(dailyDate === undefined ? lines.map(({ date }) => date) : [dailyDate]);
  const ids = [orderId, ...[...dates].map((date) => datedId(orderId, date))];
  const kinds: Kind[] = lines.some(({ kind }) => kind === 'credit') ? ['order', 'credit'] : ['order'];
  const read = async (kind: Kind, id: string): Promise<unknown> =>
    stored.set(kind + id, await seller.read(kind, id));
  await Promise.all(kinds.flatMap((kind) => ids.map((id) => read(kind, id))));
  // What is counted on a later day may be an exchange that was imported first.
  const day = stored.get(`order${orderId}`)?.purchase?.day;
  if (day !== undefined && lines.some(({ date }) => date < day)) await read('credit', datedId(orderId, day));
}

const holds = ({ lines }: Purchase, productId: string, units = 0): boolean =>
  lines.some((line) => line.productId === productId && line.quantity >= units);

/** Whether two times can be one, read in two zones. A greater shift could be a till's next morning. */
export function isZoneShift(a: number, b: number): boolean {
  const minutes = Math.abs(Math.floor(a / 60_000) - Math.floor(b / 60_000));
  return minutes % 15 === 0 && minutes <= 14 * 60;
}

/** Under --order-numbers daily, a receipt that was imported without that flag keeps its plain id. */
function dailyId(draft: Draft, date: number, [line]: OrderLine[]): string {
  const id = datedId(draft.orderId, date);
  const original = storedAs(draft, 'order', draft.orderId);
  if (!original || storedAs(draft, 'order', id)) return id;
  const offset = line ? (line.row.time()?.reading ?? line.time) - line.time : 0;
  const originalDate = line ? Math.floor((original.occurredAt + offset) / DAY_MS) : original.day;
  return originalDate === date ? draft.orderId : id;
}

/** Sales go under their order's plain id, under a dated one, or nowhere, as they are counted already. */
type Placement = 'plain' | 'dated' | 'counted';

/** For the sales of a date under whose dated id nothing is stored. `returns` are those of the same date. */
function placeSales(draft: Draft, date: number, sold: OrderLine[], returns?: OrderLine[]): Placement {
  const { orderId, seller } = draft;
  const own = new Tally(sold.filter((line) => line.date === date));
  const soFar = new Tally(sold.filter((line) => line.date <= date));
  const followsInFile = soFar.time < own.time;
  const original = storedAs(draft, 'order', orderId);
  if (!original) return returns && followsInFile ? 'dated' : 'plain';

  const day = dayIn(seller.zone, own.time);
  const isShifted = isZoneShift(own.time, original.occurredAt);
  // A later exchange was imported first, and has taken the plain id.
  const precedes = Math.max(day, date) < original.day && !isShifted;
  if (precedes && storedAs(draft, 'credit', datedId(orderId, original.day))) return 'dated';
  if (!returns) return 'plain';

  const isSame = isShifted && own.equals(original.lines);
  const followsStored = original.day < day && !isSame;
  const isCredited = storedAs(draft, 'credit', datedId(orderId, date)) ?? storedAs(draft, 'credit', orderId);
  // The order's own purchase may have these lines already.
  const isCounted =
    original.day === day
      ? isCredited || own.lines.some(({ productId }) => holds(original, productId))
      : isCredited && [...soFar.sums.values()].every((sum) => holds(original, sum.productId, sum.quantity));
  if (isCounted) return followsStored && !followsInFile ? 'counted' : 'plain';
  const returnsOther = !isSame && returns.some(({ productId }) => !own.sums.has(productId));
  return followsInFile || followsStored || returnsOther ? 'dated' : 'plain';
}

/**
 * Sorts an order's sales by the id of their purchase. The first to be imported has the order's own id. Under that id,
 * an exchange and the sale before it would replace each other, so the second of them to come has a dated id.
 */
export function purchasesOf(draft: Draft, sold: OrderLine[], returns: Map<number, OrderLine[]>): Sale[] {
  const { orderId, dailyDate, seller } = draft;
  if (dailyDate !== undefined) return [[dailyId(draft, dailyDate, sold), sold]];
  if (returns.size === 0 && !seller.hasSold) return [[orderId, sold]];
  const dated: Sale[] = [];
  let plain = sold;
  for (const [date, lines] of groupBy(sold, (line) => line.date)) {
    const id = datedId(orderId, date);
    const known = storedAs(draft, 'order', id);
    const place = known ? 'dated' : placeSales(draft, date, sold, returns.get(date));
    if (place === 'plain') continue;
    // If the day has a purchase under each id, the dated one keeps only the products that it has.
    const isShared =
      known && storedAs(draft, 'order', orderId)?.day === dayIn(seller.zone, new Tally(lines).time);
    const moved = isShared ? lines.filter(({ productId }) => holds(known, productId)) : lines;
    if (place === 'dated' && moved.length > 0) dated.push([id, moved]);
    plain = plain.filter((line) => !moved.includes(line));
  }
  // With no line and no return to tie it to these rows, the plain id may be another day's, and must not be cancelled.
  return dated.length > 0 && plain.length + returns.size === 0 ? dated : [[orderId, plain], ...dated];
}

/**
 * Gives each date's return a credit of its own. An upstream service may have sent a credit under the order's bare
 * id: the sum of several dates' returns, on the first of them. The returns that it accounts for keep that id, so
 * that none is subtracted twice.
 */
export function creditsOf(draft: Draft, byDate: [date: number, Tally][]): Credit[] {
  const { orderId, seller, report } = draft;
  const credits = byDate.map(([date, tally]): Credit => [datedId(orderId, date), tally]);
  credits.sort((a, b) => a[1].time - b[1].time);
  const dayOf = ([, tally]: Credit): number => dayIn(seller.zone, tally.time);
  const joined = (some: Credit[]): Credit => [orderId, new Tally(some.flatMap(([, tally]) => tally.lines))];
  const sum = storedAs(draft, 'credit', orderId);
  if (!sum) {
    // If the first return's day is sealed, a credit under the order's own id may have been counted and forgotten.
    // Joining the returns under that id makes the import skip them all.
    const [first] = credits as [Credit];
    const isKnown = Boolean(storedAs(draft, 'credit', first[0]));
    return refusalOf(seller.gaps, dayOf(first), isKnown) === 'sealed' ? [joined(credits)] : credits;
  }

  const open = credits.filter(([creditId]) => !storedAs(draft, 'credit', creditId));
  const left = new Map(sum.lines.map(({ productId, quantity }) => [productId, quantity]));
  const unitsLeft = (): number => sumOf([...left.values()].map((units) => Math.max(0, units)));
  // Read in another zone, the first return lies less than a day from the sum.
  const first =
    open.find((credit) => dayOf(credit) === sum.day) ??
    open.find(([, own]) => Math.abs(own.time - sum.occurredAt) < DAY_MS && own.quantity === unitsLeft());
  if (first && (report.options.revision ?? 0) > sum.revision)
    return credits.map((credit) => (credit === first ? joined([first]) : credit));

  // The returns that the sum accounts for, and those that it may account for.
  const within: Credit[] = [];
  const doubtful: Credit[] = [];
  for (const credit of open) {
    const sums = [...credit[1].sums.values()];
    const fits =
      dayOf(credit) > sum.day &&
      sums.every(({ productId, quantity }) => quantity <= (left.get(productId) ?? -1));
    if (credit === first || (first && fits)) {
      within.push(credit);
      for (const { productId, quantity } of sums) left.set(productId, (left.get(productId) ?? 0) - quantity);
    } else if (fits && credit[1].quantity < unitsLeft()) doubtful.push(credit);
  }
  if (doubtful.length > 0 || (within.length > 1 && unitsLeft() > 0)) {
    report.found(
      "The returns of {order} may be miscounted: a credit under the order's id may hold some, and those were left out. Import all of an order's returns in one call, with a higher --revision.",
      orderId,
    );
  }
  const apart = credits.filter((credit) => !within.includes(credit) && !doubtful.includes(credit));
  return first ? [joined(within), ...apart] : apart;
}
