import type { z } from 'zod';
import { parseId, parseInput } from '../runtime/events/fields.js';
import { newArticle } from '../votes/events.js';
import * as votes from '../votes/read.js';
import { postNext } from '../votes/write.js';
import type { Id, Link } from './link.js';
import type { Receipt } from './receipt.js';

export type { Article, ArticlePage, ArticleQuery } from '../votes/read.js';
export type NewArticle = z.input<typeof newArticle>;
export type Direction = 'up' | 'down' | 'none';

/** Articles and their votes: `client.votes`. */
export class VoteCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /**
   * Posts an article under the next free number, without the queue. Each call makes a new article: where a
   * retry must not, send `article.post` with an id of your own.
   */
  async post(article: NewArticle): Promise<votes.Article> {
    const { store } = this.#link;
    const parsed = parseInput(newArticle, article);
    return this.#link.write(async () => {
      const [posted] = await votes.readArticles(store, [await postNext(store, parsed)]);
      return posted as votes.Article;
    });
  }

  /** Queues a vote, which replaces the user's earlier one. `none` withdraws it. */
  vote(articleId: Id, user: Id, direction: Direction = 'up'): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'vote', articleId, user, direction }]);
  }

  /** Queues a change of an article's groups. */
  group(articleId: Id, { add, remove }: { add?: Id[]; remove?: Id[] }): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'article.group', articleId, add, remove }]);
  }

  /** Queues an article's removal, which is final. */
  remove(articleId: Id): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'article.remove', articleId }]);
  }

  /** Null if no such article has been posted, or it has been removed. */
  async get(articleId: Id): Promise<votes.Article | null> {
    const id = parseId('articleId', articleId);
    const [found] = await this.#link.read(() => votes.readArticles(this.#link.store, [id]));
    return found ?? null;
  }

  /** A page of 25 articles, by score or time, of all articles or of one group. */
  async list(query: votes.ArticleQuery = {}): Promise<votes.ArticlePage> {
    const parsed = parseInput(votes.articleQuery, query);
    return this.#link.read(() => votes.readPage(this.#link.store, parsed));
  }
}
