import { z } from 'zod';
import { defineQueue, type EventOf, type Received } from '../runtime/events/events.js';
import { expecting, id, occurredAt } from '../runtime/events/fields.js';

const groups = z.array(id, expecting('an array of up to 100 group names')).max(100).nullish();

export const newArticle = z.object({
  user: id,
  title: z.string(expecting('a string of up to 1000 characters')).max(1000),
  link: z.string(expecting('a string of up to 4000 characters')).max(4000),
  groups,
});

const post = z.object({ type: z.literal('article.post'), articleId: id, ...newArticle.shape, occurredAt });
const group = z.object({
  type: z.literal('article.group'),
  articleId: id,
  add: groups,
  remove: groups,
  occurredAt,
});
const vote = z.object({
  type: z.literal('vote'),
  articleId: id,
  user: id,
  direction: z.enum(['up', 'down', 'none'], expecting('up, down or none')).nullish(),
  occurredAt,
});
const remove = z.object({ type: z.literal('article.remove'), articleId: id, occurredAt });

export const voteQueue = defineQueue({
  name: 'vote',
  schemas: { 'article.post': post, 'article.group': group, 'article.remove': remove, vote },
  subject: ['articleId'],
});

export type ArticleEvent = Received<EventOf<typeof voteQueue>>;
