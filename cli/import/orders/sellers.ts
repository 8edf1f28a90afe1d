import type { Order } from '../../../shared/rankings/orders/order.js';
import { readStored } from '../../../shared/rankings/read/order.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { sameZone } from '../../../shared/runtime/events/time-zone.js';
import type { Connected } from '../../connect.js';
import type { Findings } from '../findings.js';

export interface SellerFacts {
  /** The zone in which the seller's days are counted. */
  zone: string;
  /** Whether an earlier sale has fixed that zone. */
  zoneFixed: boolean;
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

/** What Redis knows of the sellers in the files. */
export class Sellers {
  #known = new Map<string, SellerFacts>();
  readonly #withoutZone = new Set<string>();

  /** `newZone` is the zone of a seller that has none. */
  constructor(private readonly newZone: string) {}

  async load({ client, store }: Connected, sellerIds: Iterable<string>): Promise<void> {
    const known = new Map<string, SellerFacts>();
    await forEach(sellerIds, async (sellerId) => {
      const { timeZone, timeZoneFixed, sealedDays } = await client.seller(sellerId);
      if (!timeZone) this.#withoutZone.add(sellerId);
      known.set(sellerId, {
        zone: timeZone ?? this.newZone,
        zoneFixed: timeZoneFixed,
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
        hasSales: false,
        sealedDays: new Set(),
        stored: async () => null,
      };
      this.#known.set(sellerId, facts);
    }
    return facts;
  }

  /** Sets the zone of those that have none. It must come before their first purchase, which fixes a zone. */
  async setZones({ client }: Connected, sellerIds: Iterable<string>): Promise<void> {
    const unset = [...sellerIds].filter((sellerId) => this.#withoutZone.delete(sellerId));
    await forEach(unset, async (sellerId) => {
      this.get(sellerId).zone = await client.setTimeZone(sellerId, this.newZone, { ifUnset: true });
    });
  }

  /** Asks which zone the workers gave to those that had none, as their TIME_ZONE may differ from this process's. */
  async confirmZones({ client }: Connected): Promise<void> {
    await forEach(this.#withoutZone, async (sellerId) => {
      this.get(sellerId).zone = (await client.seller(sellerId)).timeZone ?? this.newZone;
    });
  }

  /** Tells of the zones that the import fixes, and of those that `asked` could not replace. */
  reportZones(findings: Findings, asked: string | undefined): void {
    for (const [sellerId, { zone, zoneFixed, hasSales }] of this.#known) {
      if (!hasSales) continue;
      if (!zoneFixed) findings.zone('fixed', zone, sellerId);
      if (asked && zone !== asked && !sameZone(zone, asked)) findings.zone('kept', zone, sellerId);
    }
  }
}
