import type { Order } from '../../../shared/rankings/orders/order.js';
import { readStored } from '../../../shared/rankings/read/order.js';
import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import { type Gaps, readSellerFacts } from '../../../shared/rankings/sellers/gaps.js';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { sameZone } from '../../../shared/runtime/events/time-zone.js';
import type { Config } from '../../../shared/runtime/process/config.js';
import type { Connected } from '../../connect.js';
import type { Report } from '../report.js';
import { quote } from '../values/cells.js';
import { isCode, mayBeSame } from '../values/numbers.js';

export type Kind = 'order' | 'credit';

/** A seller of the files. Until it is loaded, it is taken to be new. */
export class Seller {
  /** The zone in which its days are counted. */
  zone: string;
  gaps: Gaps = {};
  hasSold = false;
  /** The currency put on this import's events. It becomes the seller's if the seller has none. */
  currency: string | undefined;
  /** The digits of the minor unit that its money is read with. */
  decimals: number;
  /** Whether this import has a purchase or credit for it. */
  isImported = false;
  /** The orders and credits that --check has met. */
  readonly compared = new Set<string>();
  #connection: Connected | undefined;
  /** What Redis has for it. */
  #stored: { timeZone?: string | null; currency?: string | null } = {};

  constructor(
    readonly id: string,
    /** The currencies that its rows name, the commonest first. */
    private readonly named: string[],
    private readonly defaults: Pick<Config, 'TIME_ZONE' | 'CURRENCY' | 'CURRENCY_DECIMALS'>,
    private readonly report: Report,
  ) {
    const { timeZone, currency } = report.options;
    const { CURRENCY } = defaults;
    const isDefaultNamed = CURRENCY && named.some((sign) => mayBeSame(sign, CURRENCY));
    this.zone = timeZone ?? defaults.TIME_ZONE;
    // A sign such as $ is too vague to label a seller.
    this.currency = currency ?? (isCode(named[0]) && !isDefaultNamed ? named[0] : CURRENCY);
    this.decimals = this.#decimalsOf(this.currency);
  }

  /** The code or sign that a row's currency must agree with. */
  get sign(): string | undefined {
    return this.currency ?? this.named[0];
  }

  /** Stops the import if only a currency could tell which rows count: `$` agrees with both `AU$` and `C$`. */
  requireCurrency(): void {
    const [first = '', ...others] = this.named;
    const other = !this.currency && others.find((sign) => mayBeSame(sign, first));
    if (other)
      throw new OrdertallyError(
        `The money of seller ${quote(this.id)} is in ${quote(first)} and ${quote(other)}, which may be two currencies. Name the one to count with --currency`,
      );
  }

  #decimalsOf(currency: string | undefined): number {
    return this.report.options.decimals ?? decimalsOf(currency, this.defaults.CURRENCY_DECIMALS);
  }

  async load(connection: Connected): Promise<void> {
    const { client, store } = connection;
    const { timeZone, timeZoneFixed, currency } = await client.seller(this.id);
    this.#stored = { timeZone, currency };
    this.zone = timeZone ?? this.zone;
    this.hasSold = timeZoneFixed;
    // Only --currency labels the money that a seller has counted already.
    this.currency = currency ?? (this.hasSold ? this.report.options.currency : this.currency);
    this.decimals = this.#decimalsOf(this.currency);
    this.gaps = (await store.read(() => readSellerFacts(store, this.id, this.zone))).gaps;
    this.#connection = connection;
  }

  async read(kind: Kind, id: string): Promise<Order | null> {
    const store = this.#connection?.store;
    return store ? store.read(() => readStored(store, this.id, kind, id)) : null;
  }

  /** Gives it --time-zone if it has none. That must come before its first purchase, which would fix another. */
  async setZone(): Promise<void> {
    const { timeZone, dryRun, check } = this.report.options;
    if (!timeZone || dryRun || check || !this.#connection || this.#stored.timeZone || !this.isImported)
      return;
    this.zone = await this.#connection.client.setTimeZone(this.id, this.zone, { ifUnset: true });
    this.#stored.timeZone = this.zone;
  }

  /** Adds to the summary what the import fixes for good. */
  async conclude(): Promise<void> {
    if (!this.isImported) return;
    const asked = this.report.options.timeZone;
    // What was applied is read back, as the workers may have other defaults than this command.
    const now =
      this.report.applied && !this.hasSold ? await this.#connection?.client.seller(this.id) : undefined;
    const zone = now?.timeZone ?? this.zone;
    const currency = now?.currency ?? this.currency;
    const found = (sentence: string): void => this.report.found(sentence, this.id);
    if (!this.hasSold) found(`This import fixes the time zone of {seller} as ${zone}.`);
    if (asked && !sameZone(zone, asked))
      found(`--time-zone could not set the zone of {seller}, which is ${zone}.`);
    if (currency && !this.#stored.currency) found(`This import gives the currency ${currency} to {seller}.`);
    if (!currency && this.sign)
      found(`The money of {seller} is in ${this.sign}. It has no currency; --currency gives it one.`);
    if (this.#decimalsOf(currency) !== this.decimals)
      found('The money of {seller} was read with other decimals. Import again with a higher --revision.');
  }
}
