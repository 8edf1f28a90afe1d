import { z } from 'zod';
import { expecting, integer } from '../../runtime/events/fields.js';
import { FIGURES } from '../orders/order.js';

export const MAX_LIMIT = 1000;

export const productQuery = z.object({
  period: z
    .string(expecting('a string'))
    .max(40)
    .default('all')
    .describe('all, today, yesterday, week, month, 7d, 30d, 2026-12-25, 2026-W52, 2026-12, 2026 or from..to'),
  by: z.enum(FIGURES, expecting('units or revenue')).default('units'),
  includeDelisted: z.boolean(expecting('true or false')).default(false),
});

export const topQuery = productQuery.extend({
  limit: integer(1, MAX_LIMIT).default(50),
  offset: integer(0, 1e9).default(0),
  compare: z
    .boolean(expecting('true or false'))
    .default(false)
    .describe('Adds each rank in the period before'),
});

const figures = { units: z.number(), revenue: z.number().describe('In minor units') };
const day = z.iso.date();

const rankedProduct = z.object({
  rank: z.number(),
  productId: z.string(),
  name: z.string().nullable(),
  ...figures,
  previousRank: z.number().nullable().optional().describe('With compare: null if it was not ranked'),
});

const completeness = z.object({
  complete: z.boolean().describe('False if figures may be missing'),
  incomplete: z
    .enum(['retention', 'orders', 'filling'])
    .optional()
    .describe('Why: a day was dropped; an order count is unknown; or a backfill or rezone is under way'),
});

const heading = z.object({
  sellerId: z.string(),
  period: z.string(),
  from: day.nullable(),
  to: day.nullable(),
  timeZone: z.string(),
  by: z.enum(FIGURES),
  total: z.number().describe('How many products the whole ranking lists'),
  ...completeness.shape,
});

export const ranking = heading.extend({
  previousFrom: day.optional().describe('With compare: the period before'),
  previousTo: day.optional(),
  items: z.array(rankedProduct),
});

export const productStanding = heading.extend({
  productId: z.string(),
  name: z.string().nullable(),
  delisted: z.boolean(),
  rank: z.number().nullable().describe('Null if the ranking does not list it'),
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
}

export type Completeness = z.output<typeof completeness>;
export type TopQuery = z.input<typeof topQuery>;
export type ProductQuery = z.input<typeof productQuery>;
export type RankedProduct = z.output<typeof rankedProduct>;
export type Ranking = z.output<typeof ranking>;
export type ProductStanding = z.output<typeof productStanding>;
export type CountedOrder = z.output<typeof countedOrder>;
