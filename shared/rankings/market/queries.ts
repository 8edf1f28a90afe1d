/** What the market's reads take and give. */
import { z } from 'zod';
import { currency, expecting, id, integer } from '../../runtime/events/fields.js';
import * as seller from '../read/queries.js';

const MAX_OFFSET = 10_000;
/** How many rows of a ranking can be read. Rows beyond them have no rank. */
export const DEPTH = MAX_OFFSET + seller.MAX_LIMIT;
/** The market of the sellers that have no currency. */
export const NO_CURRENCY = 'XXX';

export const marketQuery = z.object({
  currency: z
    .string(expecting('an ISO 4217 code, such as EUR'))
    .toUpperCase()
    .refine(
      (code) => code === NO_CURRENCY || currency.safeParse(code).success,
      'must be an ISO 4217 code, such as EUR, or XXX for sellers with none',
    )
    .optional()
    .describe('Needed once sellers have sold in several. XXX is that of sellers with none.'),
});
const offset = integer(0, MAX_OFFSET).default(0);

export const marketTopQuery = z
  .object({
    ...seller.topQuery.shape,
    ...marketQuery.shape,
    offset,
    group: seller.groupOf('product', 'parent', 'item', 'category', 'seller'),
  })
  .refine(...seller.oneUseOfCategory);
export const marketMoversQuery = marketTopQuery.safeExtend(seller.comparing);
export const marketRanksQuery = seller.ranksQuery.extend(marketQuery.shape);
export const marketSummaryQuery = seller.summaryQuery.extend(marketQuery.shape);
export const marketSearchQuery = seller.searchQuery.extend({ ...marketQuery.shape, offset });

export const sellersProducts = z
  .array(z.object({ sellerId: id, productId: id }), expecting(`1 to ${seller.MAX_RANKS} sellers' products`))
  .min(1)
  .max(seller.MAX_RANKS);

const heading = {
  ...seller.completeness.shape,
  currency: z.string(),
  lagMs: seller.attributeList.shape.lagMs,
};

const row = seller.rankedRow.extend({
  sellerId: z.string().optional().describe('For a product, parent or seller'),
  sellerName: z.string().nullable().optional(),
  productId: z.string().optional().describe('For a product, parent or item'),
  category: z.string().optional().describe('For a category'),
  value: z.string().optional().describe('For an attribute'),
  ...seller.label.partial().shape,
});

export const marketRanking = seller.ranking
  .omit({ sellerId: true })
  .extend({ ...heading, items: z.array(row) });
export const marketMovers = marketRanking.extend({ items: z.array(row.extend(seller.gain)) });
export const marketRanks = marketRanking.extend({
  items: z.array(seller.productRank.extend({ sellerId: z.string() })),
});
export const marketSummary = seller.summary.omit({ sellerId: true }).extend(heading);
export const marketCategories = seller.categoryList.extend(heading);
export const marketProducts = seller.foundProducts.extend({
  ...heading,
  items: z.array(seller.foundProduct.extend({ sellerId: z.string(), sellerName: z.string().nullable() })),
});
export const marketCurrencies = marketCategories.omit({ currency: true }).extend({
  markets: z
    .array(z.object({ currency: z.string(), orders: z.number(), sellers: z.number() }))
    .describe('Most orders first'),
});

export type MarketTopQuery = z.input<typeof marketTopQuery>;
export type MarketMoversQuery = z.input<typeof marketMoversQuery>;
export type MarketRanksQuery = z.input<typeof marketRanksQuery>;
export type MarketSummaryQuery = z.input<typeof marketSummaryQuery>;
export type MarketSearchQuery = z.input<typeof marketSearchQuery>;
export type MarketCategoriesQuery = z.input<typeof marketQuery>;
export type SellersProduct = z.input<typeof sellersProducts>[number];
export type MarketRow = z.output<typeof row>;
export type MarketRanking = z.output<typeof marketRanking>;
export type MarketMovers = z.output<typeof marketMovers>;
export type MarketRanks = z.output<typeof marketRanks>;
export type MarketSummary = z.output<typeof marketSummary>;
export type MarketProducts = z.output<typeof marketProducts>;
export type MarketCategories = z.output<typeof marketCategories>;
export type MarketCurrencies = z.output<typeof marketCurrencies>;
