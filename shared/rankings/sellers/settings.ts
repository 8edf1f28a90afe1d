import { z } from 'zod';
import { ConflictError } from '../../runtime/errors.js';
import { currency, displayName, expecting } from '../../runtime/events/fields.js';
import { isoDate, sameZone, timeZone } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { registerSellers } from './sellers.js';
import { readSealedDays } from './stored.js';

const setSeller = script<[zone: string | null, done: 0 | 1]>(import.meta.url, 'set-seller');

const flag = z.boolean(expecting('true or false'));
const FIELDS = 'timeZone, name, currency, public or inMarket';

/** A field that is left out keeps its value. */
export const sellerSettings = z
  .object(
    {
      timeZone,
      name: displayName.nullable(),
      currency: currency.nullable().describe('ISO 4217, such as EUR. Nothing is converted.'),
      public: flag.describe('Opens the storefront route'),
      inMarket: flag,
    },
    expecting(`a JSON object with ${FIELDS}`),
  )
  .partial()
  .refine((settings) => Object.values(settings).some((value) => value !== undefined), `must state ${FIELDS}`);

export const seller = z.object({
  sellerId: z.string(),
  name: z.string().nullable(),
  currency: z.string().nullable(),
  public: z.boolean(),
  inMarket: z.boolean(),
  timeZone: z.string().nullable().describe("Null until a zone is set, or the first sale fixes the fleet's"),
  timeZoneFixed: z.boolean().describe('Whether a purchase or credit has fixed the zone'),
  sealedDays: z.array(z.iso.date()).describe('Days on which unknown purchases and credits are refused'),
});

export type SellerSettings = z.input<typeof sellerSettings>;
export type Seller = z.output<typeof seller>;

export async function readSeller(store: Store, sellerId: string): Promise<Seller> {
  const { meta } = sellerKeys(store.keyspace, sellerId);
  const [[zone, wanted, name = null, currency = null, isPublic, inMarket], sealed] = await Promise.all([
    store.redis.hmget(meta, 'zone', 'wanted', 'name', 'currency', 'public', 'inMarket'),
    readSealedDays(store, sellerId),
  ]);
  return {
    sellerId,
    name,
    currency,
    public: isPublic === 'true',
    inMarket: inMarket !== 'false',
    timeZone: zone ?? wanted ?? null,
    timeZoneFixed: Boolean(zone),
    sealedDays: sealed.map(isoDate),
  };
}

/** Gives the seller's zone from now on. With `keepZone` another zone is left in place rather than refused. */
export async function writeSettings(
  store: Store,
  sellerId: string,
  { timeZone: zone, ...others }: z.output<typeof sellerSettings>,
  keepZone = false,
): Promise<string | null> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const stated = Object.entries(others).filter(([, value]) => value !== undefined);
  const fields = Object.fromEntries(stated.map(([name, value]) => [name, `${value ?? ''}`]));
  await registerSellers(store, [sellerId]);
  for (let sameAs: string | null = null; ; ) {
    const [actual, done] = await setSeller(
      store,
      [meta],
      [base, JSON.stringify({ fields, zone, keepZone, sameAs })],
    );
    if (done) {
      await sellersChanged(store, [sellerId], stated.length > 0 ? [sellerId] : []);
      return actual;
    }
    if (!sameZone(actual as string, zone as string)) {
      throw new ConflictError(
        `The seller's sales are already counted in ${actual}; \`ordertally rezone\` moves them to ${zone}`,
      );
    }
    sameAs = actual;
  }
}
