/** What a seller's reads take and give. The market's extend these, in ../market/queries.ts. */
import { z } from 'zod';
import { expecting, id, integer } from '../../runtime/events/fields.js';
import { ATTRIBUTE_KEY } from '../events.js';
import { PERIOD_FORMS } from './period.js';

export const MAX_LIMIT = 1000;
export const MAX_RANKS = 200;
const MAX_CONDITIONS = 100;

const flag = z.boolean(expecting('true or false')).default(false);
const period = z.string(expecting('a string')).max(40).describe(PERIOD_FORMS);

const CONDITION = `key:value, such as country:DE, at most ${MAX_CONDITIONS} times`;
const condition = z
  .string(expecting(CONDITION))
  .regex(new RegExp(`^${ATTRIBUTE_KEY}:[^]{1,64}$`))
  .refine((text) => text.isWellFormed(), `must be ${CONDITION}`);
const where = z
  .union([condition, z.array(condition, expecting(CONDITION)).max(MAX_CONDITIONS)], expecting(CONDITION))
  // Equal filters get one form, so that `rollup` keeps one table of sums for them.
  .transform((given) => (given.length > 0 ? [...new Set([given].flat())].sort() : undefined))
  .optional()
  .describe('key:value. Values of one key are alternatives, and different keys must all hold.');

/** The key of one of `where`'s conditions. */
export const attributeOf = (text: string): string => text.slice(0, text.indexOf(':'));

const compare = z
  .union(
    [z.boolean(), z.enum(['sofar', 'year']), z.stringbool({ truthy: ['true', '1'], falsy: ['false', '0'] })],
    expecting('true, false, sofar or year'),
  )
  .describe(
    'true: the whole period before. sofar: as many of its days as have passed. year: the same dates a year before.',
  );

const category = id.optional().describe('Only products whose own details list it');
const page = { limit: integer(1, MAX_LIMIT).default(50), offset: integer(0, 1e9).default(0) };

/** What a row is: one of `rows`, or a value of an attribute. */
export function groupOf<const Row extends string>(
  ...rows: Row[]
): z.ZodDefault<z.ZodType<Row | `attribute:${string}`, Row | `attribute:${string}`>> {
  const forms = `${rows.join(', ')} or attribute:<key>`;
  const schema = z
    .string(expecting(forms))
    .regex(new RegExp(`^(${rows.join('|')}|attribute:${ATTRIBUTE_KEY})$`));
  return schema.default('product').describe(`What a row is: ${forms}`) as never;
}

export const productQuery = z.object({
  period: period.default('all'),
  by: z.enum(['units', 'revenue', 'orders'], expecting('units, revenue or orders')).default('units'),
  group: z.enum(['product', 'parent'], expecting('product or parent')).default('product'),
  category,
  where,
  min: integer(1, Number.MAX_SAFE_INTEGER)
    .default(1)
    .describe('Rows whose figure is below it are not ranked'),
  includeDelisted: flag,
});

export const ranksQuery = productQuery.extend({
  inCategories: flag.describe("Adds each product's rank in each of its categories"),
});

export const rankedIds = z
  .array(id, expecting(`1 to ${MAX_RANKS} product ids`))
  .min(1)
  .max(MAX_RANKS);

/** For `refine`. */
export const oneUseOfCategory: [
  (query: { group: string; category?: string | undefined }) => boolean,
  object,
] = [
  ({ group, category }) => group !== 'category' || category === undefined,
  { path: ['category'], message: 'cannot be given with group=category' },
];

export const topQuery = productQuery
  .extend({ group: groupOf('product', 'parent', 'category'), ...page, compare: compare.default(false) })
  .refine(...oneUseOfCategory);

/** Movers always compare. */
export const comparing = {
  period: period.refine((text) => text !== 'all', 'all has no period before it').default('7d'),
  compare: compare.transform((how) => how || true).default(true),
};
export const moversQuery = topQuery.safeExtend(comparing);

export const togetherQuery = productQuery
  .pick({ group: true, category: true, where: true })
  .extend({ period: period.default('90d'), min: productQuery.shape.min.unwrap().default(2), ...page });

export const summaryQuery = z.object({
  period: period.default('all'),
  compare: compare.default(false),
  category: category.describe('The totals of the listed products there'),
  where,
  delisted: flag.describe('Adds what delisted products add to the totals'),
});

export const searchQuery = z.object({
  search: z
    .string(expecting('a string'))
    .max(256)
    .default('')
    .describe('Part of an id or name; case and accents do not matter'),
  category: category.describe('Only products that list it, and their parents'),
  ...page,
});

const figures = { units: z.number(), revenue: z.number().describe('In minor units') };
const counted = { ...figures, orders: z.number().optional().describe('With by=orders') };
const day = z.iso.date();
const lagMs = z
  .number()
  .describe('How far behind it may be. At 0 it has all that was completed before the read.');

export const label = z.object({
  name: z.string().nullable(),
  url: z.string().optional(),
  imageUrl: z.string().optional(),
});

export const rankedRow = z.object({
  rank: z.number(),
  ...counted,
  previousRank: z.number().nullable().optional().describe('With compare: null if it was not ranked'),
});
const rankedProduct = rankedRow.extend({ productId: z.string(), ...label.shape });
const rankedCategory = rankedRow.extend({ category: z.string() });
const rankedValue = rankedRow.extend({ value: z.string() });

export const completeness = z.object({
  complete: z.boolean().describe('False if figures may be missing'),
  incomplete: z
    .enum(['retention', 'orders', 'filling', 'damaged', 'loss'])
    .optional()
    .describe(
      'Why: a day is closed; it needs orders that were forgotten; a seller is being rewritten; ' +
        'a seller with damaged keys is left out; or Redis has lost data',
    ),
});

const periodHeading = z.object({
  sellerId: z.string(),
  period: z.string(),
  from: day.nullable(),
  to: day.nullable(),
  since: z.iso.datetime().optional().describe('For a period of hours'),
  previousFrom: day.optional().describe('With compare: the period that it is compared with'),
  previousTo: day.optional(),
  previousSince: z.iso.datetime().optional(),
  timeZone: z.string(),
  currency: z.string().nullable(),
  ...completeness.shape,
  lagMs: lagMs.optional(),
});

const heading = periodHeading.extend({
  by: productQuery.shape.by.unwrap(),
  total: z.number().describe('How many rows the whole ranking has'),
});

export const ranking = heading.extend({
  items: z.array(z.union([rankedProduct, rankedCategory, rankedValue])),
});
export const together = heading.extend({ items: z.array(rankedProduct) });

export const gain = {
  gain: z.number().describe('The figure, less that of the period before if that is above 0'),
};
export const movers = heading.extend({
  items: z.array(
    z.union([rankedProduct.extend(gain), rankedCategory.extend(gain), rankedValue.extend(gain)]),
  ),
});

const rank = z.number().nullable().describe('Null if the ranking does not list it');
export const productRank = z.object({
  productId: z.string(),
  rank,
  categories: z
    .array(z.object({ category: z.string(), rank }))
    .optional()
    .describe('With inCategories'),
});
export const ranks = heading.extend({ items: z.array(productRank) });

const totals = z.object({
  orders: z.number().describe('Purchases that still have any units or revenue'),
  ...figures,
});
export const summary = periodHeading.extend({
  ...totals.shape,
  previous: totals.optional(),
  delisted: z.object(figures).optional(),
  series: z.array(z.object({ day, ...totals.shape })),
});

const details = {
  productId: z.string(),
  ...label.shape,
  parentId: z.string().nullable(),
  categories: z.array(z.string()),
};

export const productStanding = heading.extend({
  ...details,
  delisted: z.boolean(),
  rank,
  ...counted,
  neighbours: z.object({ above: z.array(rankedProduct), below: z.array(rankedProduct) }),
  series: z.array(z.object({ day, ...counted })),
  variants: z
    .array(z.object({ productId: z.string(), ...label.shape, ...counted }))
    .optional()
    .describe('With group=parent'),
});

export const foundProduct = z.object({ ...details, isParent: z.boolean() });
export const foundProducts = z.object({ total: z.number(), items: z.array(foundProduct) });
export const categoryList = z.object({ items: z.array(z.string()).describe('In byte order') });

export const attributeList = completeness.extend({
  currency: z.string().nullable(),
  lagMs,
  attributes: z.array(
    z.object({
      key: z.string(),
      values: z.array(z.object({ value: z.string(), orders: z.number() })).describe('The 100 of most orders'),
    }),
  ),
});

export interface ReadOptions {
  /** Stops waiting for `rollup`. */
  signal?: AbortSignal;
  /** Has no effect: every read waits its turn. */
  limited?: boolean;
  /** For public readers. Together they get one turn in `rollup`'s queue, and in the market only public sellers count. */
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
export type TogetherQuery = z.input<typeof togetherQuery>;
export type SearchQuery = z.input<typeof searchQuery>;
export type RankedProduct = z.output<typeof rankedProduct>;
export type RankedCategory = z.output<typeof rankedCategory>;
export type RankedValue = z.output<typeof rankedValue>;
export type Ranking<Row = RankedProduct> = z.output<typeof heading> & { items: Row[] };
export type AnyRanking = Ranking<RankedProduct | RankedCategory | RankedValue>;
export type Movers = z.output<typeof movers>;
export type Ranks = z.output<typeof ranks>;
export type Summary = z.output<typeof summary>;
export type ProductStanding = z.output<typeof productStanding>;
export type FoundProducts = z.output<typeof foundProducts>;
export type CategoryList = z.output<typeof categoryList>;
export type AttributeList = z.output<typeof attributeList>;
