import { z } from 'zod';
import { ConflictError } from '../../runtime/errors.js';
import { currency, displayName, expecting } from '../../runtime/events/fields.js';
import { isoDate, sameZone, timeZone } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { registerSellers } from './directory.js';
import { readSellerFacts } from './gaps.js';

const setSeller = script<['done' | 'zone' | 'currency', string | null]>(import.meta.url, 'set-seller');

const flag = z.boolean(expecting('true or false'));
const FIELDS = 'timeZone, name, currency, public or inMarket';

/** A field that is left out keeps its value. */
export const sellerSettings = z
  .object(
    {
      timeZone,
      name: displayName.nullable(),
      currency: currency.nullable().describe('ISO 4217, such as EUR. Nothing is converted.'),
      public: flag.nullable().describe('Opens the storefront routes. Null leaves it to PUBLIC_SELLERS.'),
      inMarket: flag,
      relabel: flag.describe("Allows another currency after a sale. The seller's amounts stay as they are."),
    },
    expecting(`a JSON object with ${FIELDS}`),
  )
  .partial()
  .refine(
    ({ relabel: _, ...settings }) => Object.values(settings).some((value) => value !== undefined),
    `must state ${FIELDS}`,
  );

export const seller = z.object({
  sellerId: z.string(),
  name: z.string().nullable(),
  currency: z.string().nullable(),
  public: z.boolean().describe('Its own setting, or else PUBLIC_SELLERS'),
  inMarket: z.boolean(),
  timeZone: z.string().nullable().describe("Null until a zone is set, or the first sale fixes the fleet's"),
  timeZoneFixed: z.boolean().describe('Whether a purchase or credit has fixed the zone'),
  sealedDays: z.array(z.iso.date()).describe('Days on which unknown purchases and credits are refused'),
  closedDays: z.array(z.iso.date()).describe('Those of them on which all are refused'),
  closedBefore: z.iso.date().nullable().describe('RETENTION has closed every earlier day'),
});

export type SellerSettings = z.input<typeof sellerSettings>;
export type Seller = z.output<typeof seller>;

/** `publicByDefault` is the fleet's PUBLIC_SELLERS. */
export async function readSeller(
  store: Store,
  sellerId: string,
  defaultZone = 'UTC',
  publicByDefault = false,
): Promise<Seller> {
  const { meta } = sellerKeys(store.keyspace, sellerId);
  const [[wanted, name, isPublic, inMarket], { zone, currency, hasSold, gaps }] = await Promise.all([
    store.redis.hmget(meta, 'wanted', 'name', 'public', 'inMarket'),
    readSellerFacts(store, sellerId, defaultZone),
  ]);
  const { closed = [], sealed = [], closedBefore } = gaps;
  return {
    sellerId,
    name: name || null,
    currency,
    public: isPublic ? isPublic === 'true' : publicByDefault,
    inMarket: inMarket !== 'false',
    timeZone: hasSold ? zone : (wanted ?? null),
    timeZoneFixed: hasSold,
    sealedDays: [...closed, ...sealed].map(isoDate).sort(),
    closedDays: closed.map(isoDate),
    closedBefore: closedBefore === undefined ? null : isoDate(closedBefore),
  };
}

/** Gives the seller's zone from now on. With `keepZone` another zone is left in place rather than refused. */
export async function writeSettings(
  store: Store,
  sellerId: string,
  { timeZone: zone, relabel, ...others }: z.output<typeof sellerSettings>,
  keepZone = false,
): Promise<string | null> {
  const { meta } = sellerKeys(store.keyspace, sellerId);
  const given = Object.entries(others).filter(([, value]) => value !== undefined);
  const fields = Object.fromEntries(given.map(([name, value]) => [name, `${value ?? ''}`]));
  await registerSellers(store, [sellerId]);
  for (let sameAs: string | null = null; ; ) {
    const request = JSON.stringify({ fields, zone, keepZone, sameAs, relabel });
    const [result, actual] = await setSeller(store, [meta], [request]);
    if (result === 'done') {
      await sellersChanged(store, [sellerId], given.length > 0 ? [sellerId] : []);
      return actual;
    }
    if (result === 'currency') {
      throw new ConflictError(
        `The seller's sales are in ${actual}, and nothing is converted. If that label is wrong, state "relabel": true (--relabel)`,
      );
    }
    if (!sameZone(actual as string, zone as string)) {
      throw new ConflictError(
        `The seller's sales are already counted in ${actual}; \`ordertally rezone\` moves them to ${zone}`,
      );
    }
    // Only Node can tell that the two names mean one zone, so the script is told so, and tried again.
    sameAs = actual;
  }
}
