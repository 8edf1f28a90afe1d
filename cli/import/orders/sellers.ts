import type { Order } from '../../../shared/rankings/orders/order.js';
import { readStored } from '../../../shared/rankings/read/order.js';
import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { sameZone } from '../../../shared/runtime/events/time-zone.js';
import type { Config } from '../../../shared/runtime/process/config.js';
import type { Connected } from '../../connect.js';
import type { Findings } from '../findings.js';
import type { ImportOptions } from '../options.js';

export interface SellerFacts {
  /** The zone in which the seller's days are counted. */
  zone: string;
  /** Whether an earlier sale has fixed that zone. */
  zoneFixed: boolean;
  /** Its currency, if that is not the one of --currency. */
  otherCurrency?: string | undefined;
  /** The digits of the minor unit that its money is read with. */
  decimals: number;
  /** Whether this import has a purchase or credit for the seller. */
  hasSales: boolean;
  /** As days since 1970-01-01. */
  sealedDays: Set<number>;
  /** What is remembered of one of the seller's orders or credits. */
  stored(kind: 'order' | 'credit', id: string): Promise<Order | null>;
}

const CALLS_AT_ONCE = 100;

async function forEach(
  sellerIds: Iterable<string>,
  call: (sellerId: string) => Promise<void>,
): Promise<void> {
  const all = [...sellerIds];
  for (let from = 0; from < all.length; from += CALLS_AT_ONCE) {
    await Promise.all(all.slice(from, from + CALLS_AT_ONCE).map(call));
  }
}

type Defaults = Pick<Config, 'TIME_ZONE' | 'CURRENCY' | 'CURRENCY_DECIMALS'>;
type Asked = Pick<ImportOptions, 'timeZone' | 'currency' | 'decimals'>;

/** What Redis knows of the sellers in the files. */
export class Sellers {
  /** The zone of a seller that has none. */
  readonly newZone: string;
  #known = new Map<string, SellerFacts>();
  readonly #withoutZone = new Set<string>();
  /** With the currency that the import gives them, if any. */
  readonly #withoutCurrency = new Map<string, string | undefined>();

  constructor(
    private readonly asked: Asked,
    private readonly defaults: Defaults,
  ) {
    this.newZone = asked.timeZone ?? defaults.TIME_ZONE;
  }

  #decimalsOf(currency: string | null | undefined): number {
    return this.asked.decimals ?? decimalsOf(currency, this.defaults.CURRENCY_DECIMALS);
  }

  async load({ client, store }: Connected, sellerIds: Iterable<string>): Promise<void> {
    const known = new Map<string, SellerFacts>();
    await forEach(sellerIds, async (sellerId) => {
      const { timeZone, timeZoneFixed, sealedDays, currency } = await client.seller(sellerId);
      const newCurrency = this.asked.currency ?? (timeZoneFixed ? undefined : this.defaults.CURRENCY);
      if (!timeZone) this.#withoutZone.add(sellerId);
      if (!currency) this.#withoutCurrency.set(sellerId, newCurrency);
      known.set(sellerId, {
        zone: timeZone ?? this.newZone,
        zoneFixed: timeZoneFixed,
        otherCurrency: currency && currency !== (this.asked.currency ?? currency) ? currency : undefined,
        decimals: this.#decimalsOf(currency ?? newCurrency),
        hasSales: false,
        sealedDays: new Set(sealedDays.map((day) => Date.parse(day) / DAY_MS)),
        stored: async (kind, id) =>
          timeZoneFixed ? store.use(() => readStored(store, sellerId, kind, id)) : null,
      });
    });
    this.#known = known;
  }

  get(sellerId: string): SellerFacts {
    let facts = this.#known.get(sellerId);
    if (!facts) {
      facts = {
        zone: this.newZone,
        zoneFixed: false,
        decimals: this.#decimalsOf(this.asked.currency ?? this.defaults.CURRENCY),
        hasSales: false,
        sealedDays: new Set(),
        stored: async () => null,
      };
      this.#known.set(sellerId, facts);
    }
    return facts;
  }

  /** Gives a zone and a currency to those that have none. It must come before their first purchase, which would. */
  async setUp({ client }: Connected, sellerIds: Iterable<string>): Promise<void> {
    await forEach(sellerIds, async (sellerId) => {
      if (this.asked.timeZone && this.#withoutZone.delete(sellerId)) {
        this.get(sellerId).zone = await client.setTimeZone(sellerId, this.newZone, { ifUnset: true });
      }
      const currency = this.#withoutCurrency.get(sellerId);
      if (currency && this.#withoutCurrency.delete(sellerId)) await client.setSeller(sellerId, { currency });
    });
  }

  /** Asks what the workers gave to those that had none, as their TIME_ZONE and CURRENCY may differ from this process's. */
  async confirm({ client }: Connected, findings: Findings): Promise<void> {
    await forEach(new Set([...this.#withoutZone, ...this.#withoutCurrency.keys()]), async (sellerId) => {
      const [facts, { timeZone, currency }] = [this.get(sellerId), await client.seller(sellerId)];
      facts.zone = timeZone ?? this.newZone;
      if (currency && this.#decimalsOf(currency) !== facts.decimals) findings.currency(currency, sellerId);
    });
  }

  /** Tells of the zones that the import fixes, and of those that `asked` could not replace. */
  reportZones(findings: Findings): void {
    const asked = this.asked.timeZone;
    for (const [sellerId, { zone, zoneFixed, hasSales }] of this.#known) {
      if (!hasSales) continue;
      if (!zoneFixed) findings.zone('fixed', zone, sellerId);
      if (asked && zone !== asked && !sameZone(zone, asked)) findings.zone('kept', zone, sellerId);
    }
  }
}
