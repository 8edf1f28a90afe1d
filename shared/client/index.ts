import { parseField } from '../runtime/events/fields.js';
import { timeZone } from '../runtime/events/time-zone.js';
import { Store } from '../runtime/redis/store.js';
import { Client } from './client.js';
import type { ClientOptions } from './link.js';

export type { Event } from '../queues.js';
export type {
  MarketCategories,
  MarketCategoriesQuery,
  MarketCurrencies,
  MarketMovers,
  MarketMoversQuery,
  MarketProducts,
  MarketRanking,
  MarketRanks,
  MarketRanksQuery,
  MarketRow,
  MarketSearchQuery,
  MarketSummary,
  MarketSummaryQuery,
  MarketTopQuery,
  SellersProduct,
} from '../rankings/market/queries.js';
export type { CountedOrder } from '../rankings/read/order.js';
export type {
  AnyRanking,
  AnyTopQuery,
  AttributeList,
  CategoryList,
  FoundProducts,
  Movers,
  MoversQuery,
  ProductQuery,
  ProductStanding,
  RankedCategory,
  RankedProduct,
  RankedValue,
  Ranking,
  Ranks,
  RanksQuery,
  ReadOptions,
  SearchQuery,
  Summary,
  SummaryQuery,
  TogetherQuery,
  TopQuery,
} from '../rankings/read/queries.js';
export type { NamedSeller, SellersQuery } from '../rankings/sellers/directory.js';
export type { Seller, SellerSettings } from '../rankings/sellers/settings.js';
export {
  BusyError,
  ConflictError,
  InvalidInputError,
  type Issue,
  OrdertallyError,
  UnavailableError,
} from '../runtime/errors.js';
export type * from './audit.js';
export type * from './backup.js';
export type { Change, SubscribeOptions, Unsubscribe } from './feed.js';
export type { ClientOptions, Id } from './link.js';
export type { MarketCalls } from './market.js';
export type * from './people.js';
export { SendError } from './producer.js';
export type { Receipt, WaitResult } from './receipt.js';
export type * from './rows.js';
export type * from './sessions.js';
export type * from './shops.js';
export type * from './votes.js';
export type { Client };

/** Connects in the background, and again after every outage. */
export function createClient(options: ClientOptions): Client {
  const zone = parseField('timeZone', timeZone, options.timeZone ?? 'UTC');
  return new Client(new Store(options), { ...options, timeZone: zone });
}
