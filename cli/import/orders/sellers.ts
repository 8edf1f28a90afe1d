import type { Client } from '../../../shared/client/client.js';
import { DAY_MS } from '../../../shared/runtime/fields.js';

export interface SellerFacts {
  /** The zone in which the seller's days are counted. */
  zone: string;
  /** As days since 1970-01-01. */
  sealedDays: Set<number>;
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
  readonly #known = new Map<string, SellerFacts>();
  readonly #unknown: SellerFacts;

  /** `newZone` is the zone of a seller that has none. */
  constructor(newZone: string) {
    this.#unknown = { zone: newZone, sealedDays: new Set() };
  }

  async load(client: Client, sellerIds: Iterable<string>): Promise<void> {
    await forEach(sellerIds, async (sellerId) => {
      const { timeZone, sealedDays } = await client.seller(sellerId);
      const days = new Set(sealedDays.map((day) => Date.parse(day) / DAY_MS));
      if (timeZone) this.#known.set(sellerId, { zone: timeZone, sealedDays: days });
    });
  }

  get(sellerId: string): SellerFacts {
    return this.#known.get(sellerId) ?? this.#unknown;
  }

  /** Sets the zone of those that have none. It must come before their first purchase, which fixes a zone. */
  async setZones(client: Client, sellerIds: Iterable<string>): Promise<void> {
    const unset = [...sellerIds].filter((sellerId) => !this.#known.has(sellerId));
    await forEach(unset, async (sellerId) => {
      const zone = await client.setTimeZone(sellerId, this.#unknown.zone, { ifUnset: true });
      this.#known.set(sellerId, { ...this.#unknown, zone });
    });
  }
}
