import { z } from 'zod';
import { expecting, id, integer } from '../../runtime/events/fields.js';
import { FIGURES } from '../orders/order.js';

export const MAX_LIMIT = 1000;

export const MAX_RANKS = 200;

const flag = z.boolean(expecting('true or false')).default(false);
const period = z
  .string(expecting('a string'))
  .max(40)
  .describe('all, today, yesterday, week, month, 7d, 30d, 2026-12-25, 2026-W52, 2026-12, 2026 or from..to');

export const productQuery = z.object({
  period: period.default('all'),
  by: z.enum(FIGURES, expecting('units or revenue')).default('units'),
  includeDelisted: flag,
  category: id.optional().describe('Only products whose own entry lists it'),
});

export const ranksQuery = productQuery.extend({
  group: z.enum(['product', 'parent'], expecting('product or parent')).default('product'),
});

export const rankedIds = z
  .array(id, expecting(`1 to ${MAX_RANKS} product ids`))
  .min(1)
  .max(MAX_RANKS);

export const groupedQuery = productQuery.extend({
  group: z
    .enum(['product', 'parent', 'category'], expecting('product, parent or category'))
    .default('product')
    .describe('What a row is'),
  limit: integer(1, MAX_LIMIT).default(50),
});

/** For `refine`. */
export const oneUseOfCategory: [
  (query: { group: string; category?: string | undefined }) => boolean,
  object,
] = [
  ({ group, category }) => group !== 'category' || category === undefined,
  { path: ['category'], message: 'cannot be given with group=category' },
];

export const topQuery = groupedQuery
  .extend({
    offset: integer(0, 1e9).default(0),
    compare: flag.describe('Adds each rank in the period before'),
  })
  .refine(...oneUseOfCategory);

export const moversQuery = groupedQuery.extend({ period: period.default('7d') }).refine(...oneUseOfCategory);

export const summaryQuery = z.object({
  period: period.default('all'),
  compare: flag.describe('Adds the totals of the period before'),
});

const figures = { units: z.number(), revenue: z.number().describe('In minor units') };
const day = z.iso.date();

export const label = z.object({
  name: z.string().nullable(),
  url: z.string().optional(),
  imageUrl: z.string().optional(),
});

const ranked = {
  ...figures,
  previousRank: z.number().nullable().optional().describe('With compare: null if it was not ranked'),
};
const rankedProduct = z.object({ rank: z.number(), productId: z.string(), ...label.shape, ...ranked });
const rankedCategory = z.object({ rank: z.number(), category: z.string(), ...ranked });

const completeness = z.object({
  complete: z.boolean().describe('False if figures may be missing'),
  incomplete: z
    .enum(['retention', 'orders', 'filling'])
    .optional()
    .describe('Why: a day was dropped; an order count is unknown; or a restore or rezone is under way'),
});

const periodHeading = z.object({
  sellerId: z.string(),
  period: z.string(),
  from: day.nullable(),
  to: day.nullable(),
  previousFrom: day.optional().describe('With compare: the period before'),
  previousTo: day.optional(),
  timeZone: z.string(),
  currency: z.string().nullable(),
  ...completeness.shape,
});

const heading = periodHeading.extend({
  by: z.enum(FIGURES),
  total: z.number().describe('How many rows the whole ranking has'),
});

export const ranking = heading.extend({ items: z.array(z.union([rankedProduct, rankedCategory])) });

const gain = { gain: z.number().describe('The figure, less that of the period before') };
export const movers = heading.extend({
  items: z.array(z.union([rankedProduct.extend(gain), rankedCategory.extend(gain)])),
});

const rank = z.number().nullable().describe('Null if the ranking does not list it');
export const ranks = heading.extend({ items: z.array(z.object({ productId: z.string(), rank })) });

const totals = z.object({
  orders: z.number().describe('Purchases that still have any units or revenue'),
  ...figures,
});
export const summary = periodHeading.extend({
  ...totals.shape,
  previous: totals.optional(),
  series: z.array(z.object({ day, ...totals.shape })),
});

export const productStanding = heading.extend({
  productId: z.string(),
  ...label.shape,
  parentId: z.string().nullable(),
  categories: z.array(z.string()),
  delisted: z.boolean(),
  rank,
  ...figures,
  neighbours: z.object({ above: z.array(rankedProduct), below: z.array(rankedProduct) }),
  series: z.array(z.object({ day, ...figures })),
});

export const countedOrder = z.object({
  sellerId: z.string(),
  orderId: z.string(),
  revision: z.number().nullable().describe('Null until the purchase has arrived'),
  occurredAt: z.string().nullable(),
  day: day.nullable(),
  cancelled: z.boolean(),
  lines: z
    .array(z.object({ productId: z.string(), quantity: z.number(), amount: z.number(), ...figures }))
    .describe('quantity and amount as bought; units and revenue as counted'),
  refunds: z.array(
    z.object({
      refundId: z.string(),
      revision: z.number().optional().describe('Left out if 0'),
      lines: z.array(
        z.object({ productId: z.string(), quantity: z.number(), amount: z.number(), unpriced: z.number() }),
      ),
    }),
  ),
});

export interface ReadOptions {
  /** Stops adding a period up once nobody waits for the answer. */
  signal?: AbortSignal;
  /** For reads on behalf of others: bounds the first reads under way, and refuses the excess with a `BusyError`. */
  limited?: boolean;
  /** For strangers' reads: limited, and kept apart from the seller's own views and first reads. */
  storefront?: boolean;
}

export type Completeness = z.output<typeof completeness>;
export type AnyTopQuery = z.input<typeof topQuery>;
/** A query whose rows are products or parents. */
export type TopQuery = AnyTopQuery & { group?: 'product' | 'parent' | undefined };
export type MoversQuery = z.input<typeof moversQuery>;
export type RanksQuery = z.input<typeof ranksQuery>;
export type SummaryQuery = z.input<typeof summaryQuery>;
export type ProductQuery = z.input<typeof productQuery>;
export type RankedProduct = z.output<typeof rankedProduct>;
export type RankedCategory = z.output<typeof rankedCategory>;
export type RankedRow = RankedProduct | RankedCategory;
export type Ranking<Row = RankedProduct> = z.output<typeof heading> & { items: Row[] };
export type AnyRanking = Ranking<RankedRow>;
export type Movers = z.output<typeof movers>;
export type Ranks = z.output<typeof ranks>;
export type Summary = z.output<typeof summary>;
export type ProductStanding = z.output<typeof productStanding>;
export type CountedOrder = z.output<typeof countedOrder>;
