import type { Kind } from '../people/keys.js';
import {
  type InCommon,
  type ListQuery,
  listQuery,
  nameQuery,
  type PeopleList,
  type Person,
  type SuggestionQuery,
  type Suggestions,
  suggestionQuery,
  type UserProfile,
} from '../people/queries.js';
import { readCommon, readFollowed, readList, readUser } from '../people/read.js';
import { suggest } from '../people/suggest.js';
import { folded, parseId, parseInput } from '../runtime/events/fields.js';
import { type Timeline, type TimelineQuery, timelineQuery } from '../votes/queries.js';
import { readTimeline } from '../votes/timeline.js';
import type { Id, Link } from './link.js';
import type { Receipt } from './receipt.js';

export type {
  InCommon,
  ListQuery,
  PeopleList,
  Person,
  SuggestionQuery,
  Suggestions,
  Timeline,
  TimelineQuery,
  UserProfile,
};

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
  async get(user: Id): Promise<UserProfile> {
    const id = parseId('user', user);
    return this.#link.read(() => readUser(this.#link.store, id));
  }

  /** Those with this name, in any case. */
  async named(name: string, query: ListQuery = {}): Promise<PeopleList> {
    const parsed = parseInput(nameQuery, { ...query, name });
    return this.#link.read(() => readList(this.#link.store, 'people:named', folded(parsed.name), parsed));
  }

  following(user: Id, query?: ListQuery): Promise<PeopleList> {
    return this.#list('following', user, query);
  }

  followers(user: Id, query?: ListQuery): Promise<PeopleList> {
    return this.#list('followers', user, query);
  }

  /** Those who follow the user and are followed back. */
  friends(user: Id, query?: ListQuery): Promise<PeopleList> {
    return this.#list('people:friends', user, query);
  }

  async #list(kind: Kind, user: Id, query: ListQuery = {}): Promise<PeopleList> {
    const [id, parsed] = [parseId('user', user), parseInput(listQuery, query)];
    return this.#link.read(() => readList(this.#link.store, kind, id, parsed));
  }

  /** Those whom both follow, and the tags that both have. */
  async common(user: Id, other: Id, query: ListQuery = {}): Promise<InCommon> {
    const [id, otherId, parsed] = [
      parseId('user', user),
      parseId('other', other),
      parseInput(listQuery, query),
    ];
    return this.#link.read(() => readCommon(this.#link.store, id, otherId, parsed));
  }

  /** Whom to follow: those whom the user's people follow, or those who share the user's tags. */
  async suggestions(user: Id, query: SuggestionQuery = {}): Promise<Suggestions> {
    const [id, parsed] = [parseId('user', user), parseInput(suggestionQuery, query)];
    return this.#link.read(() => suggest(this.#link.store, id, parsed));
  }

  /** A page of 25 articles by those whom the user follows, newest first. */
  async timeline(user: Id, query: TimelineQuery = {}): Promise<Timeline> {
    const [id, { page }] = [parseId('user', user), parseInput(timelineQuery, query)];
    const { store } = this.#link;
    return this.#link.read(async () => readTimeline(store, await readFollowed(store, id), page));
  }
}
