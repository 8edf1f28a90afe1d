import { z } from 'zod';
import { expecting, id, integer } from '../runtime/events/fields.js';

export const PAGE_SIZE = 25;

const order = z.enum(['score', 'time'], expecting('score or time'));

export const articleQuery = z.object({
  order: order.default('score'),
  group: id.optional(),
  page: integer(1, 1e9).default(1),
});

export const timelineQuery = articleQuery.pick({ page: true });

export const article = z.object({
  id: z.string(),
  title: z.string(),
  link: z.string(),
  poster: z.string(),
  time: z.number().describe('When it was posted, in seconds since the epoch'),
  votes: z.number().describe('Standing up-votes'),
  downvotes: z.number(),
  score: z.number().describe('time + 432 × (votes − downvotes)'),
  groups: z.array(z.string()),
  recounting: z
    .literal(true)
    .optional()
    .describe('Only while the votes and the score are being counted again'),
});

export const articlePage = z.object({
  order,
  group: z.string().nullable(),
  page: z.number(),
  total: z.number().describe('How many articles all pages hold'),
  items: z.array(article).describe(`Up to ${PAGE_SIZE}, highest first`),
});

export type TimelineQuery = z.input<typeof timelineQuery>;
export type Timeline = z.output<typeof articlePage>;
export type ArticleQuery = z.input<typeof articleQuery>;
export type Article = z.output<typeof article>;
export type ArticlePage = z.output<typeof articlePage>;
