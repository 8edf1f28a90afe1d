import { OrdertallyError } from '../../../runtime/errors.js';
import { byBytes } from '../../../runtime/events/fields.js';
import { isoDate } from '../../../runtime/events/time-zone.js';
import type { Label } from '../../catalogue/entry.js';
import { dayKey } from '../../keys.js';
import { type DayRange, datesOf } from '../../read/period.js';
import { MAX_LIMIT } from '../../read/queries.js';
import { summarise } from '../../read/summary.js';
import { exactSum, noTotals, TOO_LARGE, TOTALS } from '../../sellers/totals.js';
import type { Question, Ranked, Refusal } from '../ask.js';
import { DEPTH, type MarketRanking, type MarketRow, NO_CURRENCY } from '../queries.js';
import type { Market } from './market.js';
import type { Product, SellerCopy } from './seller.js';
import { inScope, type Scope, type Sum, type Tally } from './tally.js';

type Lack = MarketRanking['incomplete'] | false;
type Of<Kind> = Extract<Question, { kind: Kind }>;

/** Answers questions about the market as it stands. Make another once it has changed. */
export class Answers {
  /** The tallies that the answers so far have needed. */
  readonly used = new Set<Tally>();
  readonly #currencies: string[];
  readonly #absence: Lack;

  constructor(
    private readonly market: Market,
    private readonly storefront: boolean,
  ) {
    const sellers = [...market.sellers.values()].filter(({ standing }) => standing.public || !storefront);
    // A seller that has sold nothing may have no currency yet, and must not make every reader name one.
    const selling = sellers.filter(({ hasSold }) => hasSold);
    const currencies = (selling.length > 0 ? selling : sellers).map(({ standing }) => standing.currency);
    this.#currencies = [...new Set(currencies)].sort();
    this.#absence = [...market.absent.values()].map(({ why }) => why).sort()[0];
  }

  async to(question: Question): Promise<object | Refusal> {
    const currencies = this.#currencies;
    if (question.kind === 'currencies') return { ...this.#completeness(), items: currencies };
    if (!question.currency && currencies.length > 1) return { currencies };
    const scope = {
      currency: question.currency ?? currencies[0] ?? NO_CURRENCY,
      storefront: this.storefront,
    };
    try {
      return { currency: scope.currency, ...(await this.#within(scope, question)) };
    } catch (error) {
      if (error instanceof OrdertallyError) return { error: error.message };
      throw error;
    }
  }

  async #within(scope: Scope, question: Question): Promise<object> {
    if (question.kind === 'summary') return this.#summary(scope, question);
    if ('by' in question) return this.#ranking(scope, question);
    const sellers = this.#sellers(scope);
    const items = [...new Set(sellers.flatMap(({ categories }) => [...categories.keys()]))].sort(byBytes);
    return { ...this.#completeness(), items };
  }

  #sellers(scope: Scope): SellerCopy[] {
    return [...this.market.sellers.values()].filter((seller) => inScope(seller, scope));
  }

  async #tally(sum: Sum): Promise<Tally> {
    const tally = await this.market.tally(sum);
    if (!tally.exact) throw new OrdertallyError(TOO_LARGE);
    this.used.add(tally);
    return tally;
  }

  #completeness(...lacks: Lack[]): Pick<MarketRanking, 'complete' | 'incomplete'> {
    const incomplete = [this.#absence, ...lacks].find(Boolean);
    return incomplete ? { complete: false, incomplete } : { complete: true };
  }

  async #summary(scope: Scope, { range, before }: Of<'summary'>): Promise<object> {
    const { ids, scores, lacking } = await this.#tally({
      ...scope,
      range: undefined,
      group: 'day',
      includeDelisted: true,
    });
    const days = new Map(ids.map((day) => [day, noTotals()]));
    for (const [row, totals] of [...days.values()].entries())
      for (const name of TOTALS) totals[name] = scores[name].get(row);
    const { figures, uncounted } = summarise(days, range, before);
    const isCut = ({ from, to }: DayRange): boolean =>
      this.#sellers(scope).some(({ standing }) =>
        standing.lostDays.some((day) => day >= dayKey(from) && day <= dayKey(to)),
      );
    const cut = range && isCut({ from: (before ?? range).from, to: range.to });
    const whole = this.#completeness(
      lacking.filling > 0 && 'filling',
      cut && 'retention',
      uncounted && 'orders',
    );
    return { ...datesOf(range), ...whole, ...figures };
  }

  async #ranking(scope: Scope, question: Of<'top' | 'movers' | 'ranks'>): Promise<object> {
    const { range, before, by, group, category, includeDelisted } = question;
    const tallyOf = (days: Ranked['range']): Promise<Tally> =>
      this.#tally({ ...scope, range: days, group, category, includeDelisted });
    const [tally, earlier] = [await tallyOf(range), before && (await tallyOf(before))];
    const both = earlier ? [tally, earlier] : [tally];
    return {
      ...datesOf(range),
      ...(before && { previousFrom: isoDate(before.from), previousTo: isoDate(before.to) }),
      ...this.#completeness(
        both.some(({ lacking }) => lacking.filling > 0) && 'filling',
        both.some(({ lacking }) => lacking.retention > 0) && 'retention',
        both.some(({ scores }) => scores.uncounted.total > 0) && 'orders',
      ),
      by,
      total: tally.scores[by].total,
      items: question.kind === 'ranks' ? this.#ranks(tally, question) : this.#rows(tally, earlier, question),
    };
  }

  #ranks({ scores }: Tally, { products, by }: Of<'ranks'>): object[] {
    return products.map((asked) => {
      const product = this.market.sellers.get(asked.sellerId)?.byId.get(asked.productId);
      return { ...asked, rank: scores[by].rank(product?.row, DEPTH) };
    });
  }

  #rows(tally: Tally, earlier: Tally | undefined, question: Of<'top' | 'movers'>): object[] {
    const { by, limit } = question;
    const [scores, previous] = [tally.scores[by], earlier?.scores[by]];
    const [start, depth] =
      question.kind === 'top' ? [question.offset, question.offset + limit] : [0, MAX_LIMIT];
    const rowBefore = (row: number): number | undefined =>
      tally.hasProductRows ? row : earlier?.rows.get(tally.ids[row] as string);
    const shown = (row: number): MarketRow => ({
      rank: scores.rank(row, depth) as number,
      ...this.#subject(tally, row),
      units: tally.scores.units.get(row),
      revenue: tally.scores.revenue.get(row),
      ...(previous && { previousRank: previous.rank(rowBefore(row), DEPTH) }),
    });
    const rows = scores.leaders(depth).slice(start, depth);
    if (question.kind === 'top') return rows.map(shown);
    return rows
      .map((row) => ({ row, gain: exactSum(scores.get(row), -(previous?.get(rowBefore(row)) ?? 0)) }))
      .filter(({ gain }) => gain > 0)
      .sort((a, b) => b.gain - a.gain)
      .slice(0, limit)
      .map(({ row, gain }) => ({ ...shown(row), gain }));
  }

  /** What a row is, and how it is shown. */
  #subject(tally: Tally, row: number): Partial<MarketRow> {
    if (tally.hasProductRows) {
      const { seller, id, label } = this.market.rows.products[row] as Product;
      return { sellerId: seller.id, sellerName: seller.name, productId: id, ...label };
    }
    const id = tally.ids[row] as string;
    if (tally.sum.group === 'category') return { category: id };
    if (tally.sum.group === 'item') return { productId: id, ...this.#itemLabel(tally, id) };
    const { name } = this.market.sellers.get(id) as SellerCopy;
    return {
      sellerId: id,
      sellerName: name,
      name,
      ...(tally.ofTotals && { orders: tally.scores.orders.get(row) }),
    };
  }

  /** That of any seller who has a name for it. Finding one may take a look at every seller, so the last find is tried first. */
  #itemLabel({ sum, namers }: Tally, id: string): Label {
    const labelBy = (seller: SellerCopy | undefined): Label | undefined => {
      const label = seller && inScope(seller, sum) ? seller.byId.get(id)?.label : undefined;
      return label?.name ? label : undefined;
    };
    const known = labelBy(this.market.sellers.get(namers.get(id) ?? ''));
    if (known) return known;
    for (const seller of this.market.sellers.values()) {
      const label = labelBy(seller);
      if (!label) continue;
      namers.set(id, seller.id);
      return label;
    }
    return { name: null };
  }
}
