import type { z } from 'zod';
import { encodeId } from '../runtime/redis/keyspace.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { type Article, type ArticlePage, type articleQuery, PAGE_SIZE } from './queries.js';
import { counterKey, splitGroups } from './write.js';

type Row = [
  id: string,
  score: string,
  groups: string | null,
  cursor: string | null,
  title: string,
  link: string,
  poster: string,
  time: string,
  votes: string,
  downvotes: string,
];

const readSome = script<Row[]>(import.meta.url, 'read');
const readMany = script<[total: number, rows: Row[]]>(import.meta.url, 'read');

function toArticle([id, score, groups, cursor, title, link, poster, time, votes, downvotes]: Row): Article {
  return {
    id: decodeURIComponent(id),
    title,
    link,
    poster,
    time: Number(time),
    votes: Number(votes),
    downvotes: Number(downvotes),
    score: Number(score),
    groups: splitGroups(groups),
    ...(cursor !== null && { recounting: true }),
  };
}

/** Those of these articles that exist, in the same order. */
export async function readArticles(store: Store, articleIds: string[]): Promise<Article[]> {
  const rows = await readSome(store, [counterKey(store.keyspace)], ['articles', ...articleIds.map(encodeId)]);
  return rows.map(toArticle);
}

export async function readArticle(store: Store, articleId: string): Promise<Article | null> {
  return (await readArticles(store, [articleId]))[0] ?? null;
}

export async function readPage(
  store: Store,
  { order, group, page }: z.output<typeof articleQuery>,
): Promise<ArticlePage> {
  const first = (page - 1) * PAGE_SIZE;
  const args = [order, first, first + PAGE_SIZE - 1, ...(group === undefined ? [] : [encodeId(group)])];
  const [total, rows] = await readMany(store, [counterKey(store.keyspace)], args);
  return { order, group: group ?? null, page, total, items: rows.map(toArticle) };
}
