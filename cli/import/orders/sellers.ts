import pLimit from 'p-limit';
import type { Order } from '../../../shared/rankings/orders/order.js';
import { readStored } from '../../../shared/rankings/read/order.js';
import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import { type Gaps, readGaps } from '../../../shared/rankings/sellers/gaps.js';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { sameZone } from '../../../shared/runtime/events/time-zone.js';
import type { Config } from '../../../shared/runtime/process/config.js';
import type { Connected } from '../../connect.js';
import type { Report } from '../report.js';
import { quote } from '../values/cells.js';
import { isCode, mayBeSame } from '../values/numbers.js';

export type Kind = 'order' | 'credit';

const limit = pLimit(100);

/** A seller of the files. Until it is loaded, it is taken to be new. */
export class Seller {
  /** The zone in which its days are counted. */
  zone: string;
  gaps: Gaps = {};
  hasSold = false;
  /** What its events state. A seller that has none takes it. */
  currency: string | undefined;
  /** The digits of the minor unit that its money is read with. */
  decimals: number;
  /** Whether this import has a purchase or credit for it. */
  isImported = false;
  /** The orders and credits that --check has met. */
  readonly compared = new Set<string>();
  read: (kind: Kind, id: string) => Promise<Order | null> = async () => null;
  #hasZone = false;
  #hasCurrency = false;

  constructor(
    readonly id: string,
    /** The currencies that its rows name, the commonest first. */
    private readonly named: string[],
    private readonly defaults: Pick<Config, 'TIME_ZONE' | 'CURRENCY' | 'CURRENCY_DECIMALS'>,
    private readonly report: Report,
  ) {
    const [{ timeZone, currency }, { CURRENCY }] = [report.options, defaults];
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

  async load({ client, store }: Connected): Promise<void> {
    const { timeZone, timeZoneFixed, currency } = await limit(() => client.seller(this.id));
    [this.zone, this.hasSold] = [timeZone ?? this.zone, timeZoneFixed];
    [this.#hasZone, this.#hasCurrency] = [Boolean(timeZone), Boolean(currency)];
    // Only --currency labels the money that a seller has counted already.
    this.currency = currency ?? (this.hasSold ? this.report.options.currency : this.currency);
    this.decimals = this.#decimalsOf(this.currency);
    this.gaps = await limit(() => store.read(() => readGaps(store, this.id, this.zone)));
    this.read = (kind, id) => store.read(() => readStored(store, this.id, kind, id));
  }

  /** Gives it --time-zone if it has none. That must come before its first purchase, which would fix another. */
  async setZone({ client }: Connected): Promise<void> {
    if (this.#hasZone || !this.isImported || !this.report.options.timeZone) return;
    this.#hasZone = true;
    this.zone = await limit(() => client.setTimeZone(this.id, this.zone, { ifUnset: true }));
  }

  /** Tells what the import fixes for good. Once it is applied, it asks: the workers' defaults may be other ones. */
  async conclude(applied?: Connected): Promise<void> {
    if (!this.isImported) return;
    const [{ decimals, sign }, asked] = [this, this.report.options.timeZone];
    const now = this.hasSold ? undefined : await limit(() => applied?.client.seller(this.id));
    const [zone, currency] = [now?.timeZone ?? this.zone, now?.currency ?? this.currency];
    const found = (sentence: string): unknown => this.report.found(sentence, this.id);
    if (!this.hasSold) found(`This import fixes the time zone of {seller} as ${zone}.`);
    if (asked && !sameZone(zone, asked))
      found(`--time-zone could not set the zone of {seller}, which is ${zone}.`);
    if (currency && !this.#hasCurrency) found(`This import gives the currency ${currency} to {seller}.`);
    if (!currency && sign)
      found(`The money of {seller} is in ${sign}. It has no currency; --currency gives it one.`);
    if (this.#decimalsOf(currency) !== decimals)
      found('The money of {seller} was read with other decimals. Import again with a higher --revision.');
  }
}
