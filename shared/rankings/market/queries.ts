import { z } from 'zod';
import { currency, expecting, id, integer } from '../../runtime/events/fields.js';
import { FIGURES } from '../orders/order.js';
import {
  groupedQuery,
  label,
  MAX_LIMIT,
  MAX_RANKS,
  oneUseOfCategory,
  ranking,
  ranksQuery,
  summary,
  summaryQuery,
  topQuery,
} from '../read/queries.js';

const MAX_OFFSET = 10_000;
/** How many rows of a ranking can be read. Rows beyond them have no rank. */
export const DEPTH = MAX_OFFSET + MAX_LIMIT;
/** The market of the sellers that have no currency. */
export const NO_CURRENCY = 'XXX';

const market = {
  currency: z
    .string(expecting('an ISO 4217 code, such as EUR'))
    .toUpperCase()
    .refine(
      (code) => code === NO_CURRENCY || currency.safeParse(code).success,
      'must be an ISO 4217 code, such as EUR, or XXX for sellers with none',
    )
    .optional()
    .describe('Needed once sellers have sold in several. XXX is that of sellers with none.'),
};
const by = z.enum([...FIGURES, 'orders'], expecting('units, revenue or orders'));

const grouped = groupedQuery.extend({
  ...market,
  by: by.default('units').describe('orders needs group=seller'),
  group: z
    .enum(
      ['product', 'parent', 'item', 'category', 'seller'],
      expecting('product, parent, item, category or seller'),
    )
    .default('product')
    .describe('What a row is'),
});

const ordersOfSellers: [(query: z.output<typeof grouped>) => boolean, object] = [
  ({ by, group, category }) => by !== 'orders' || (group === 'seller' && category === undefined),
  { path: ['by'], message: 'can be orders only with group=seller and no category' },
];

export const marketTopQuery = grouped
  .extend({ offset: integer(0, MAX_OFFSET).default(0), compare: topQuery.shape.compare })
  .refine(...oneUseOfCategory)
  .refine(...ordersOfSellers);

export const marketMoversQuery = grouped
  .extend({ period: grouped.shape.period.unwrap().default('7d') })
  .refine(...oneUseOfCategory)
  .refine(...ordersOfSellers)
  .refine(({ period }) => period !== 'all', { path: ['period'], message: 'all has no period before it' });

export const marketRanksQuery = ranksQuery.extend(market);
export const marketSummaryQuery = summaryQuery.extend(market);
export const marketCategoriesQuery = z.object(market);

export const sellersProducts = z
  .array(z.object({ sellerId: id, productId: id }), expecting(`1 to ${MAX_RANKS} sellers' products`))
  .min(1)
  .max(MAX_RANKS);

const standing = {
  complete: ranking.shape.complete,
  incomplete: z
    .enum([...ranking.shape.incomplete.unwrap().options, 'damaged'])
    .optional()
    .describe('As for a seller; or a seller whose keys are damaged is left out'),
  lagMs: z.number().describe('How far behind it may be. At 0 it has all that was completed before the read.'),
};
const heading = { currency: z.string(), ...standing };

const row = z.object({
  rank: z.number(),
  sellerId: z.string().optional().describe('For a product, parent or seller'),
  sellerName: z.string().nullable().optional(),
  productId: z.string().optional().describe('For a product, parent or item'),
  category: z.string().optional().describe('For a category'),
  ...label.partial().shape,
  orders: z.number().optional().describe('For a seller, unless a category is given'),
  units: z.number(),
  revenue: z.number().describe('In minor units'),
  previousRank: z
    .number()
    .nullable()
    .optional()
    .describe(`With compare: null if it was not among the first ${DEPTH}`),
});

export const marketRanking = ranking.omit({ sellerId: true }).extend({ ...heading, by, items: z.array(row) });

export const marketMovers = marketRanking.extend({
  items: z.array(row.extend({ gain: z.number().describe('The figure, less that of the period before') })),
});

export const marketRanks = marketRanking.extend({
  items: z.array(
    z.object({
      sellerId: z.string(),
      productId: z.string(),
      rank: z.number().nullable().describe(`Null if it is not among the first ${DEPTH}`),
    }),
  ),
});

export const marketSummary = summary.omit({ sellerId: true }).extend(heading);
export const marketCategories = z.object({
  ...heading,
  items: z.array(z.string()).describe('In byte order'),
});
export const marketCurrencies = marketCategories.omit({ currency: true });

export type MarketTopQuery = z.input<typeof marketTopQuery>;
export type MarketMoversQuery = z.input<typeof marketMoversQuery>;
export type MarketRanksQuery = z.input<typeof marketRanksQuery>;
export type MarketSummaryQuery = z.input<typeof marketSummaryQuery>;
export type MarketCategoriesQuery = z.input<typeof marketCategoriesQuery>;
export type SellersProduct = z.input<typeof sellersProducts>[number];
export type MarketRow = z.output<typeof row>;
export type MarketRanking = z.output<typeof marketRanking>;
export type MarketMovers = z.output<typeof marketMovers>;
export type MarketRanks = z.output<typeof marketRanks>;
export type MarketSummary = z.output<typeof marketSummary>;
export type MarketCategories = z.output<typeof marketCategories>;
export type MarketCurrencies = z.output<typeof marketCurrencies>;

/** The columns of a ranking as CSV. */
export function marketColumns({ group = 'product', category }: MarketTopQuery): string[] {
  const figures = ['units', 'revenue'];
  if (group === 'category') return ['rank', 'category', ...figures];
  const seller = group === 'item' ? [] : ['sellerId', 'sellerName'];
  if (group === 'seller')
    return ['rank', ...seller, ...(category === undefined ? ['orders'] : []), ...figures];
  return ['rank', ...seller, 'productId', 'name', ...figures, 'url', 'imageUrl'];
}
