import { createHash } from 'node:crypto';
import { DAY_MS, id } from '../../../shared/runtime/events/fields.js';
import { dayIn, isoDate } from '../../../shared/runtime/events/time-zone.js';
import type { Report } from '../report.js';
import type { SellerFacts } from './sellers.js';
import { Tally } from './tally.js';

export interface Credit {
  creditId: string;
  tally: Tally;
}

/** Depends on the file alone, so that a return has one id whatever else is imported, and in whichever zone. */
function datedId(orderId: string, date: number): string {
  const plain = `${orderId}@${isoDate(date)}`;
  return id.safeParse(plain).success ? plain : createHash('sha256').update(plain).digest('hex');
}

/**
 * Gives each date's return a credit of its own. A credit may also be stored under the order's bare id, as upstream
 * services and release 0.1.0 send it: the sum of several dates' returns, on the first of them. The returns that it
 * accounts for keep that id, so that none is subtracted twice.
 */
export async function creditsOf(
  orderId: string,
  byDate: Map<number, Tally>,
  seller: SellerFacts,
  revision: number,
  report: Report,
): Promise<Credit[]> {
  const credits = [...byDate]
    .map(([date, tally]) => ({ creditId: datedId(orderId, date), tally }))
    .sort((a, b) => a.tally.time - b.tally.time);
  const dayOf = ({ tally }: Credit): number => dayIn(seller.zone, tally.time);
  const joined = (some: Credit[]): Credit => ({
    creditId: orderId,
    tally: new Tally(some.flatMap(({ tally }) => tally.lines)),
  });
  const stored = await seller.stored('credit', orderId);
  if (!stored?.purchase) {
    // A sealed day may hide a forgotten sum, so all of the returns are skipped with it.
    return seller.sealedDays.has(dayOf(credits[0] as Credit)) ? [joined(credits)] : credits;
  }

  const sum = stored.purchase;
  const known = await Promise.all(credits.map(({ creditId }) => seller.stored('credit', creditId)));
  const open = credits.filter((_, index) => !known[index]);
  const left = new Map(sum.lines.map(({ productId, quantity }) => [productId, quantity]));
  const unitsLeft = (): number => [...left.values()].reduce((all, units) => all + Math.max(0, units), 0);
  const fits = ({ tally }: Credit): boolean =>
    [...tally.sums.values()].every(({ productId, quantity }) => quantity <= (left.get(productId) ?? -1));
  // Read in another zone, the first return lies less than a day from the sum.
  const first =
    open.find((credit) => dayOf(credit) === sum.day) ??
    open.find(
      (credit) =>
        Math.abs(credit.tally.time - sum.occurredAt) < DAY_MS && credit.tally.quantity === unitsLeft(),
    );
  if (first && revision > sum.revision)
    return credits.map((credit) => (credit === first ? joined([first]) : credit));

  const [within, doubtful]: [Credit[], Credit[]] = [[], []];
  for (const credit of open) {
    const mayBeWithin = dayOf(credit) > sum.day && fits(credit);
    if (credit === first || (first && mayBeWithin)) {
      within.push(credit);
      for (const { productId, quantity } of credit.tally.lines)
        left.set(productId, (left.get(productId) ?? 0) - quantity);
    } else if (
      stored.otherDays.includes(dayOf(credit)) ||
      (mayBeWithin && credit.tally.quantity < unitsLeft())
    ) {
      doubtful.push(credit);
    }
  }
  if (doubtful.length > 0 || (within.length > 1 && unitsLeft() > 0))
    report.findings.order('summedReturns', orderId);
  const apart = credits.filter((credit) => !within.includes(credit) && !doubtful.includes(credit));
  return first ? [joined(within), ...apart] : apart;
}
