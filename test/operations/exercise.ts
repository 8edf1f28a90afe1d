import { expect } from 'vitest';
import { delist, purchase } from '../rankings/events.js';

/** Sends events to the ranking, vote and session workers, and checks what comes of them. */
export async function exerciseFleet({ apply, client }) {
  const rejected = await apply([
    purchase('o1', { A: 2, B: 5 }),
    delist('B'),
    {
      type: 'article.post',
      articleId: 'a',
      user: 'u',
      title: 'Tea',
      link: 'https://example.com',
      groups: ['g'],
    },
    { type: 'session.touch', token: 'token', user: 'u', item: 'A' },
    { type: 'cart.set', token: 'token', item: 'A', count: 1 },
    { type: 'session.cleanup' },
  ]);
  expect(rejected).toEqual([]);
  expect((await client.top('s', { period: '2024' })).items).toMatchObject([{ productId: 'A', units: 2 }]);
}
