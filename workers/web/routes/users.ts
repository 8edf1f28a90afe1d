import * as schemas from '../../../shared/people/read.js';
import { articlePage, timelineQuery } from '../../../shared/votes/read.js';
import { addRead } from '../http/reads.js';
import type { Routes } from '../http/routes.js';

const tag = 'people';

const LISTS = [
  { list: 'following', summary: 'Those whom a user follows' },
  { list: 'followers', summary: 'Those who follow a user' },
  { list: 'friends', summary: 'Those who follow a user and are followed back' },
] as const;

export const userRoutes: Routes = async (app, { client: { people } }) => {
  addRead(app, '/v1/users', {
    summary: 'The users with a name',
    tag,
    query: schemas.nameQuery,
    answer: schemas.peopleList,
    read: (_ids, query) => people.named(query.name, query),
  });
  addRead(app, '/v1/users/:id', {
    summary: "A user's profile and counts",
    tag,
    answer: schemas.userProfile,
    read: ({ id }) => people.get(id),
  });
  for (const { list, summary } of LISTS) {
    addRead(app, `/v1/users/:id/${list}`, {
      summary,
      tag,
      query: schemas.listQuery,
      answer: schemas.peopleList,
      read: ({ id }, query) => people[list](id, query),
    });
  }
  addRead(app, '/v1/users/:id/common/:other', {
    summary: 'Those whom two users both follow, and the tags that both have',
    tag,
    query: schemas.listQuery,
    answer: schemas.inCommon,
    read: ({ id, other }, query) => people.common(id, other, query),
  });
  addRead(app, '/v1/users/:id/suggestions', {
    summary: 'Whom a user might follow',
    tag,
    query: schemas.suggestionQuery,
    answer: schemas.suggestions,
    read: ({ id }, query) => people.suggestions(id, query),
  });
  addRead(app, '/v1/users/:id/timeline', {
    summary: 'The articles of those whom a user follows, newest first',
    tag,
    query: timelineQuery,
    answer: articlePage,
    read: ({ id }, query) => people.timeline(id, query),
  });
};
