import { z } from 'zod';
import {
  inCommon,
  listQuery,
  nameQuery,
  peopleList,
  suggestionQuery,
  suggestions,
  userProfile,
} from '../../../shared/people/read.js';
import { id } from '../../../shared/runtime/events/fields.js';
import { articlePage, timelineQuery } from '../../../shared/votes/read.js';
import { queryNumber, queryOf } from '../http/input.js';
import type { Routes } from '../http/routes.js';

const tags = ['people'];
const params = z.object({ id });

const LISTS = [
  { list: 'following', summary: 'Those whom a user follows' },
  { list: 'followers', summary: 'Those who follow a user' },
  { list: 'friends', summary: 'Those who follow a user and are followed back' },
] as const;

export const userRoutes: Routes = async (app, { client: { people } }) => {
  app.get(
    '/v1/users',
    {
      schema: {
        summary: 'The users with a name',
        tags,
        querystring: queryOf(nameQuery),
        response: { 200: peopleList },
      },
    },
    ({ query }) => people.named(query.name, query),
  );

  app.get(
    '/v1/users/:id',
    { schema: { summary: "A user's profile and counts", tags, params, response: { 200: userProfile } } },
    (request) => people.get(request.params.id),
  );

  for (const { list, summary } of LISTS) {
    app.get(
      `/v1/users/:id/${list}`,
      { schema: { summary, tags, params, querystring: queryOf(listQuery), response: { 200: peopleList } } },
      (request) => people[list](request.params.id, request.query),
    );
  }

  app.get(
    '/v1/users/:id/common/:other',
    {
      schema: {
        summary: 'Those whom two users both follow, and the tags that both have',
        tags,
        params: params.extend({ other: id }),
        querystring: queryOf(listQuery),
        response: { 200: inCommon },
      },
    },
    (request) => people.common(request.params.id, request.params.other, request.query),
  );

  app.get(
    '/v1/users/:id/suggestions',
    {
      schema: {
        summary: 'Whom a user might follow',
        tags,
        params,
        querystring: queryOf(
          suggestionQuery.extend({ min: queryNumber(suggestionQuery.shape.min).optional() }),
        ),
        response: { 200: suggestions },
      },
    },
    (request) => people.suggestions(request.params.id, request.query),
  );

  app.get(
    '/v1/users/:id/timeline',
    {
      schema: {
        summary: 'The articles of those whom a user follows, newest first',
        tags,
        params,
        querystring: queryOf(timelineQuery),
        response: { 200: articlePage },
      },
    },
    (request) => people.timeline(request.params.id, request.query),
  );
};
