import { z } from 'zod';
import { invalidField } from '../runtime/errors.js';
import { byBytes, expecting, id, integer } from '../runtime/events/fields.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';

export const readScript = new DomainScript(import.meta.url, 'votes', 'read');

const PAGE_SIZE = 25;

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
  votes: z.number().describe('Up-votes'),
  downvotes: z.number(),
  score: z.number().describe('time + 432 × (votes − downvotes)'),
  groups: z.array(z.string()),
  recounting: z.literal(true).optional().describe('Only while the votes are being counted again'),
});

export const articlePage = z.object({
  order,
  group: z.string().nullable(),
  page: z.number(),
  total: z.number().describe('How many articles all pages hold'),
  items: z.array(article).describe(`Up to ${PAGE_SIZE}, highest first`),
});

export type ArticleQuery = z.input<typeof articleQuery>;
export type TimelineQuery = z.input<typeof timelineQuery>;
export type Article = z.output<typeof article>;
export type ArticlePage = z.output<typeof articlePage>;

interface StoredArticle {
  id: string;
  fields: [title: string, link: string, poster: string, time: string, votes: string, downvotes: string];
  score: string;
  groups: string;
  recounting: boolean;
}

function toArticle({ id, fields, score, groups, recounting }: StoredArticle): Article {
  const [title, link, poster, time, votes, downvotes] = fields;
  return {
    id: decodeURIComponent(id),
    title,
    link,
    poster,
    time: Number(time),
    votes: Number(votes),
    downvotes: Number(downvotes),
    score: Number(score),
    groups: groups ? groups.split(':').map(decodeURIComponent).sort() : [],
    ...(recounting && { recounting }),
  };
}

/** Those of these articles that exist, in the same order. */
export async function readArticles(store: Store, ids: string[]): Promise<Article[]> {
  const found = await readScript.each<StoredArticle | false>(store, 'articles', ids.map(encodeId), PAGE_SIZE);
  return found.filter((stored) => stored !== false).map(toArticle);
}

export async function readPage(store: Store, query: z.output<typeof articleQuery>): Promise<ArticlePage> {
  const { order, group, page } = query;
  const first = (page - 1) * PAGE_SIZE;
  const params = { order, group: group && encodeId(group), first, last: first + PAGE_SIZE - 1 };
  const found = await readScript.run<{ total: number; items?: StoredArticle[] }>(store, 'page', params);
  return { order, group: group ?? null, page, total: found.total, items: found.items?.map(toArticle) ?? [] };
}

/** The id in a member of `time:` or of a poster's list, which both end in `article:<id>`. */
export const idOfMember = (member: string): string =>
  decodeURIComponent(member.slice(member.indexOf(':') + 1));

const POSTERS_PER_CALL = 500;
const MOST_OF_ONE_POSTER = 1024;
/** A page of a timeline costs as much as all the pages before it. */
const DEEPEST_PAGE = 4000;

/**
 * A page of these posters' articles, merged when it is read, so that a post costs the same however many follow its
 * poster. Each round reads four times as much as the last, but only of the lists that may still reach the page.
 */
export async function readTimeline(store: Store, posters: string[], page: number): Promise<ArticlePage> {
  let places: { poster: string; before?: string }[] = posters.map((poster) => ({ poster: encodeId(poster) }));
  let count = 1;
  const readRound = (): Promise<{ size: number; members?: string[] }[]> =>
    readScript.each(store, 'posterLists', places, POSTERS_PER_CALL, { count: `${count}` });

  const [skipped, wanted] = [(page - 1) * PAGE_SIZE, page * PAGE_SIZE];
  let lists = await readRound();
  const total = lists.reduce((sum, { size }) => sum + size, 0);
  if (skipped < total && page > DEEPEST_PAGE)
    throw invalidField('page', `must be at most ${DEEPEST_PAGE} in a timeline`);

  let newest: string[] = [];
  while (skipped < total && places.length > 0) {
    newest = newest
      .concat(lists.flatMap(({ members = [] }) => members))
      .sort((a, b) => byBytes(b, a))
      .slice(0, wanted);
    const oldest = newest[wanted - 1] ?? '';
    places = places.flatMap(({ poster }, index) => {
      const before = lists[index]?.members?.[count - 1];
      return before && byBytes(before, oldest) > 0 ? [{ poster, before }] : [];
    });
    count = Math.min(4 * count, MOST_OF_ONE_POSTER);
    lists = await readRound();
  }

  const items = await readArticles(store, [...new Set(newest.slice(skipped).map(idOfMember))]);
  return { order: 'time', group: null, page, total, items };
}
