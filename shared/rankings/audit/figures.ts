/**
 * One figure's boards and totals. An unsealed day must equal the recount, and all time the sum of the days. A sealed
 * day's board has only two witnesses, its total and the all-time board, and either is mended only if the other sides
 * with the board.
 */
import { isoDate } from '../../runtime/events/time-zone.js';
import { allTimeBoards, dayBoard, dayKey } from '../keys.js';
import { FIGURES, type Figure } from '../orders/order.js';
import { TOTALS } from '../sellers/totals.js';
import { type Books, type Calendar, isDelisted } from './books.js';
import { addTo, type Findings, isZero, plus, type Sum, sumOf, withoutZeros } from './findings.js';
import type { HeldSeller, Stored } from './held.js';
import { noSales, type Recount } from './recount.js';

/** All that one check of a seller has in hand. */
export interface Audit {
  seller: HeldSeller;
  books: Books;
  calendar: Calendar;
  /** Once the days are checked, it also has the figures of sealed days, from their boards. */
  counted: Recount;
  findings: Findings;
}

const scoresOf = ({ entries }: Stored): Map<string, Sum> =>
  new Map([...entries].map(([product, score]) => [product, Number(score)]));

async function checkDays({ seller, calendar, counted, findings }: Audit): Promise<void> {
  const boards = calendar.kept.flatMap((day) =>
    FIGURES.map((figure) => ({
      key: dayBoard(seller.keys, day, figure),
      type: 'zset' as const,
      day,
      figure,
    })),
  );
  let done = 0;
  for await (const stored of seller.read(boards)) {
    const { day, figure } = stored;
    const [what, sales] = [`${figure} of ${isoDate(day)}`, counted.days.get(day) ?? noSales()];
    counted.days.set(day, sales);
    findings.checkType(what, stored, !calendar.sealed.has(day));
    if (calendar.sealed.has(day)) {
      sales[figure] = scoresOf(stored);
      for (const product of stored.entries.keys()) counted.products.set(product, product);
    } else {
      findings.checkMembers(what, stored, withoutZeros(sales[figure]));
    }
    seller.options.onProgress?.((1 + ++done / boards.length) / 2);
  }
}

/** Each product's figure over the days from `from` to `to`. */
export function sumDays(
  { days }: Recount,
  figure: Figure,
  from = -Infinity,
  to = Infinity,
): Map<string, Sum> {
  const sums = new Map<string, Sum>();
  for (const [day, sales] of days)
    if (day >= from && day <= to) for (const [product, value] of sales[figure]) addTo(sums, product, value);
  return sums;
}

interface AllTime {
  shown: Stored;
  hidden: Stored;
  /** A product that is on both boards counts where it belongs. */
  scores: Map<string, Sum>;
}

async function readAllTime({ seller, books }: Audit, figure: Figure): Promise<AllTime> {
  const boards: Stored[] = [];
  const wanted = allTimeBoards(seller.keys, figure).map((key) => ({ key, type: 'zset' as const }));
  for await (const stored of seller.read(wanted)) boards.push(stored);
  const [shown, hidden] = boards as [Stored, Stored];
  const scores = scoresOf(shown);
  for (const [product, score] of hidden.entries)
    if (!scores.has(product) || isDelisted(books, product)) scores.set(product, Number(score));
  return { shown, hidden, scores };
}

function checkAllTime(audit: Audit, figure: Figure, stored: AllTime, reliable: boolean): Map<string, Sum> {
  const { books, calendar, counted, findings } = audit;
  const whole = calendar.dropped.size === 0;
  const sums = withoutZeros(whole ? sumDays(counted, figure) : new Map(stored.scores));
  if (figure === 'revenue') {
    // This board lists every product, and a zero is all that is left of one that was edited away.
    for (const [product, score] of stored.scores)
      if (isZero(score) && !sums.has(product)) sums.set(product, 0);
    for (const product of whole ? counted.products.keys() : []) if (!sums.has(product)) sums.set(product, 0);
  }
  for (const hides of [false, true]) {
    const [what, board] = [
      `all-time ${figure}${hides ? ' of delisted products' : ''}`,
      stored[hides ? 'hidden' : 'shown'],
    ];
    const own = new Map([...sums].filter(([product]) => isDelisted(books, product) === hides));
    findings.checkType(what, board, reliable && whole);
    // With days dropped no score is changed, only moved to the right board.
    findings.checkMembers(what, board, own, whole ? reliable : !board.wrongType);
  }
  return sums;
}

/** The totals as they stand, with those of days that have lost their boards moved under `dropped`. */
function carriedTotals({ books, calendar }: Audit): Map<string, Sum> {
  const carried = new Map<string, Sum>();
  const carry = (from: string, to: string): void => {
    for (const name of TOTALS) {
      const value = books.totals.entries.get(`${from}:${name}`) ?? '';
      if (/^-?\d+$/.test(value)) addTo(carried, `${to}:${name}`, BigInt(value));
    }
  };
  const kept = new Set(calendar.kept);
  if (calendar.dropped.size > 0) carry('dropped', 'dropped');
  for (const day of calendar.sealed) carry(dayKey(day), kept.has(day) ? dayKey(day) : 'dropped');
  return carried;
}

/** Puts the figure's totals in `totals`, and tells whether the sealed days' boards can be relied on. */
function settleTotals(
  audit: Audit,
  figure: Figure,
  stored: AllTime,
  totals: Map<string, Sum>,
  lost: boolean,
): boolean {
  const { seller, calendar, counted, findings } = audit;
  const sums = new Map([...counted.days].map(([day, sales]) => [day, sumOf(sales[figure])]));
  const [allTime, ofDays] = [sumOf(stored.scores), [...sums.values()].reduce(plus, 0)];
  if (lost && calendar.dropped.size > 0) totals.set(`dropped:${figure}`, plus(allTime, -ofDays));
  const expected = plus(ofDays, totals.get(`dropped:${figure}`) ?? 0);
  const agrees = `${allTime}` === `${expected}`;

  let reliable = true;
  for (const [day, sum] of sums) {
    const field = `${dayKey(day)}:${figure}`;
    const total = totals.get(field) ?? 0;
    if (!calendar.sealed.has(day) || agrees || `${total}` === `${sum}`) {
      totals.set(field, sum);
      continue;
    }
    reliable = false;
    const [what, key] = [
      `the sum of ${figure} of sealed ${isoDate(day)}`,
      dayBoard(seller.keys, day, figure),
    ];
    findings.add({ what, key, member: null, found: `${sum}`, expected: `${total}` });
  }
  if (!agrees && reliable && calendar.dropped.size > 0) {
    const what = `the sum of all-time ${figure}`;
    findings.add({ what, key: stored.shown.key, member: null, found: `${allTime}`, expected: `${expected}` });
  }
  return reliable;
}

/** Gives each product's figures for all time. */
export async function checkFigures(audit: Audit): Promise<Record<Figure, Map<string, Sum>>> {
  const { books, calendar, counted, findings } = audit;
  await checkDays(audit);
  const stored = { units: await readAllTime(audit, 'units'), revenue: await readAllTime(audit, 'revenue') };
  const hasTotals = books.meta.entries.has('counted');
  const lost =
    books.totals.entries.size === 0 && FIGURES.some((figure) => !isZero(sumOf(stored[figure].scores)));

  const totals = carriedTotals(audit);
  for (const [day, { orders }] of counted.days) {
    if (lost || !calendar.sealed.has(day)) totals.set(`${dayKey(day)}:orders`, orders);
    if (lost && calendar.sealed.has(day)) totals.set(`${dayKey(day)}:uncounted`, 1);
  }
  if (lost) totals.set('dropped:uncounted', calendar.dropped.size);

  const check = (figure: Figure): Map<string, Sum> => {
    const reliable = !hasTotals || settleTotals(audit, figure, stored[figure], totals, lost);
    return checkAllTime(audit, figure, stored[figure], reliable);
  };
  const allTime = { units: check('units'), revenue: check('revenue') };
  withoutZeros(books.totals.entries);
  if (hasTotals) findings.checkMembers('totals', books.totals, withoutZeros(totals));
  return allTime;
}
