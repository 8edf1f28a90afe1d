import { createHash } from 'node:crypto';
import type { Purchase } from '../../../shared/rankings/orders/order.js';
import { refusalOf } from '../../../shared/rankings/sellers/gaps.js';
import { DAY_MS, id } from '../../../shared/runtime/events/fields.js';
import { dayIn, isoDate } from '../../../shared/runtime/events/time-zone.js';
import type { ImportOptions } from '../options.js';
import type { Report } from '../report.js';
import type { OrderLine } from './lines.js';
import type { Kind, Seller } from './sellers.js';
import { Tally } from './tally.js';

/** The lines of an order that make one purchase or credit, and its id. */
export type Part = [id: string, tally: Tally];

/** An order, and what is stored under its ids. */
interface Returns {
  orderId: string;
  dailyDate: number | undefined;
  seller: Seller;
  options: ImportOptions;
  stored(kind: Kind, id: string): Purchase | undefined;
}

/** Depends on the file alone, so that a return has one id whatever else is imported, and in whichever zone. */
export function datedId(orderId: string, date: number): string {
  const plain = `${orderId}@${isoDate(date)}`;
  return id.safeParse(plain).success ? plain : createHash('sha256').update(plain).digest('hex');
}

const holds = ({ lines }: Purchase, productId: string, units = 0): boolean =>
  lines.some((line) => line.productId === productId && line.quantity >= units);

/** Whether two times can be one, read in two zones. A greater shift could be a till's next morning. */
export function isZoneShift(a: number, b: number): boolean {
  const minutes = Math.abs(Math.floor(a / 60_000) - Math.floor(b / 60_000));
  return minutes % 15 === 0 && minutes <= 14 * 60;
}

/** Under --order-numbers daily, a receipt that was imported without that flag keeps its plain id. */
function dailyId([line]: OrderLine[], date: number, { orderId, stored }: Returns): string {
  const [id, original] = [datedId(orderId, date), stored('order', orderId)];
  if (!original || stored('order', id)) return id;
  const offset = line ? (line.row.time()?.reading ?? line.time) - line.time : 0;
  return (line ? Math.floor((original.occurredAt + offset) / DAY_MS) : original.day) === date ? orderId : id;
}

/**
 * Sorts an order's sales by the id of their purchase. The first to be imported has the order's own id. Under that id,
 * an exchange and the sale before it would replace each other, so the second of them to come has a dated id.
 */
export function purchasesOf(
  sold: OrderLine[],
  returned: Map<number, OrderLine[]>,
  order: Returns,
): [string, OrderLine[]][] {
  const { orderId, dailyDate, seller, stored } = order;
  if (dailyDate !== undefined) return [[dailyId(sold, dailyDate, order), sold]];
  const [original, dated] = [stored('order', orderId), [] as [string, OrderLine[]][]];
  let rest = sold;
  for (const date of new Set(sold.map((line) => line.date))) {
    const [id, back] = [datedId(orderId, date), returned.get(date)];
    const known = stored('order', id);
    if (!back && !known && !original) continue;
    const own = new Tally(sold.filter((line) => line.date === date));
    const [day, soFar] = [dayIn(seller.zone, own.time), new Tally(sold.filter((line) => line.date <= date))];
    let isApart = known ? original?.day !== day : Boolean(back) && soFar.time < own.time;
    if (original && !known) {
      const isShifted = isZoneShift(own.time, original.occurredAt);
      if (
        Math.max(day, date) < original.day &&
        !isShifted &&
        stored('credit', datedId(orderId, original.day))
      )
        isApart = true;
      else if (back) {
        const isSame = isShifted && own.equals(original.lines);
        const follows = original.day < day && !isSame;
        // The order's own purchase may have these lines already.
        const isCredited = Boolean(stored('credit', id) ?? stored('credit', orderId));
        const isCounted =
          original.day === day
            ? isCredited || own.lines.some(({ productId }) => holds(original, productId))
            : isCredited &&
              [...soFar.sums.values()].every((sum) => holds(original, sum.productId, sum.quantity));
        if (isCounted && follows && soFar.time === own.time) rest = rest.filter((line) => line.date !== date);
        isApart ||= follows || (!isSame && back.some(({ productId }) => !own.sums.has(productId)));
        isApart &&= !isCounted;
      }
    }
    const lines = own.lines.filter(({ productId }) => isApart || (known && holds(known, productId)));
    if (lines.length > 0) dated.push([id, lines]);
    rest = rest.filter((line) => !lines.includes(line));
  }
  // With no line and no return to tie it to these rows, the plain id may be another day's, and must not be cancelled.
  return dated.length > 0 && rest.length + returned.size === 0 ? dated : [[orderId, rest], ...dated];
}

/**
 * Gives each date's return a credit of its own. An upstream service may have sent a credit under the order's bare
 * id: the sum of several dates' returns, on the first of them. The returns that it accounts for keep that id, so
 * that none is subtracted twice.
 */
export function creditsOf(byDate: Map<number, Tally>, order: Returns, report: Report): Part[] {
  const { orderId, seller, options, stored } = order;
  const credits = [...byDate].map(([date, tally]): Part => [datedId(orderId, date), tally]);
  credits.sort((a, b) => a[1].time - b[1].time);
  const dayOf = ([, tally]: Part): number => dayIn(seller.zone, tally.time);
  const joined = (some: Part[]): Part => [orderId, new Tally(some.flatMap(([, tally]) => tally.lines))];
  const sum = stored('credit', orderId);
  if (!sum) {
    // A sealed day may hide a forgotten sum, so all of the returns are skipped with it.
    const [first] = credits as [Part];
    const isHidden = refusalOf(seller.gaps, dayOf(first), Boolean(stored('credit', first[0]))) === 'sealed';
    return isHidden ? [joined(credits)] : credits;
  }

  const open = credits.filter(([creditId]) => !stored('credit', creditId));
  const left = new Map(sum.lines.map(({ productId, quantity }) => [productId, quantity]));
  const unitsLeft = (): number => [...left.values()].reduce((all, units) => all + Math.max(0, units), 0);
  // Read in another zone, the first return lies less than a day from the sum.
  const first =
    open.find((credit) => dayOf(credit) === sum.day) ??
    open.find(
      ([, { time, quantity }]) => Math.abs(time - sum.occurredAt) < DAY_MS && quantity === unitsLeft(),
    );
  if (first && (options.revision ?? 0) > sum.revision)
    return credits.map((credit) => (credit === first ? joined([first]) : credit));

  const [within, doubtful]: [Part[], Part[]] = [[], []];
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
