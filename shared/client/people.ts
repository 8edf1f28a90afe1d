import * as people from '../people/read.js';
import { folded, parseId, parseInput } from '../runtime/events/fields.js';
import { type ArticlePage, readTimeline, type TimelineQuery, timelineQuery } from '../votes/read.js';
import type { Id, Link } from './link.js';
import type { Receipt } from './receipt.js';

export type {
  InCommon,
  ListQuery,
  PeopleList,
  Person,
  SuggestionQuery,
  Suggestions,
  UserProfile,
} from '../people/read.js';
export type { TimelineQuery };
export type Timeline = ArticlePage;

/** Users and whom they follow: `client.people`. */
export class PeopleCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Queues a whole profile: what it leaves out is removed. */
  set(user: Id, { name, tags }: { name?: string | null; tags?: Id[] }): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'user.set', user, name, tags }]);
  }

  follow(user: Id, target: Id): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'follow', user, target }]);
  }

  unfollow(user: Id, target: Id): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'unfollow', user, target }]);
  }

  /** A profile and its counts. An unknown user has no name, no tags and zeros. */
  async get(user: Id): Promise<people.UserProfile> {
    const id = parseId('user', user);
    return this.#link.read(() => people.readUser(this.#link.store, id));
  }

  /** Those with this name, in any case. */
  async named(name: string, query: people.ListQuery = {}): Promise<people.PeopleList> {
    const parsed = parseInput(people.nameQuery, { ...query, name });
    const id = folded(parsed.name);
    return this.#link.read(() => people.readList(this.#link.store, 'people:named', id, parsed));
  }

  following(user: Id, query?: people.ListQuery): Promise<people.PeopleList> {
    return this.#list('following', user, query);
  }

  followers(user: Id, query?: people.ListQuery): Promise<people.PeopleList> {
    return this.#list('followers', user, query);
  }

  /** Those who follow the user and are followed back. */
  friends(user: Id, query?: people.ListQuery): Promise<people.PeopleList> {
    return this.#list('people:friends', user, query);
  }

  async #list(kind: people.List, user: Id, query: people.ListQuery = {}): Promise<people.PeopleList> {
    const [id, parsed] = [parseId('user', user), parseInput(people.listQuery, query)];
    return this.#link.read(() => people.readList(this.#link.store, kind, id, parsed));
  }

  /** Those whom both follow, and the tags that both have. */
  async common(user: Id, other: Id, query: people.ListQuery = {}): Promise<people.InCommon> {
    const [id, otherId] = [parseId('user', user), parseId('other', other)];
    const parsed = parseInput(people.listQuery, query);
    return this.#link.read(() => people.readCommon(this.#link.store, id, otherId, parsed));
  }

  /** Whom to follow: those whom the user's people follow, or those who share the user's tags. */
  async suggestions(user: Id, query: people.SuggestionQuery = {}): Promise<people.Suggestions> {
    const [id, parsed] = [parseId('user', user), parseInput(people.suggestionQuery, query)];
    return this.#link.read(() => people.readSuggestions(this.#link.store, id, parsed));
  }

  /** A page of 25 articles by those whom the user follows, newest first. */
  async timeline(user: Id, query: TimelineQuery = {}): Promise<Timeline> {
    const [id, { page }] = [parseId('user', user), parseInput(timelineQuery, query)];
    const { store } = this.#link;
    return this.#link.read(async () => readTimeline(store, await people.readFollowed(store, id), page));
  }
}
