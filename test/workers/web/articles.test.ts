import { expect, onTestFinished, test } from 'vitest';
import { buildApp } from '../../../workers/web/app.js';
import { post, site, vote } from '../../votes/site.js';

async function web() {
  const fleet = await site();
  const app = await buildApp(fleet.context);
  onTestFinished(() => app.close());
  return {
    ...fleet,
    get: (url) => app.inject({ url }),
    submit: (payload) => app.inject({ method: 'POST', url: '/v1/articles', payload }),
  };
}

test('a posted article gets the next free id and can be read at once', async () => {
  const { apply, get, submit } = await web();
  await apply(post(1));
  const response = await submit({ user: 7, title: 'Tea', link: 'https://example.com', groups: ['drinks'] });
  const article = response.json();
  expect(response.statusCode).toBe(201);
  expect(article).toMatchObject({ id: '2', poster: '7', votes: 1, downvotes: 0, groups: ['drinks'] });
  expect(article.score).toBeCloseTo(article.time + 432, 4);
  expect((await get(response.headers.location)).json()).toEqual(article);
});

test('articles are listed by order, group and page', async () => {
  const { apply, get } = await web();
  await apply([post('old', { groups: ['a&b'] }), post('new', {}, 1000), vote('old', 'ann')]);
  const ids = async (query) => (await get(`/v1/articles${query}`)).json().items.map(({ id }) => id);
  expect(await ids('')).toEqual(['old', 'new']);
  expect(await ids('?order=&group=&page=')).toEqual(['old', 'new']);
  expect(await ids('?order=time&page=1')).toEqual(['new', 'old']);
  expect(await ids('?group=a%26b')).toEqual(['old']);
  expect(await ids('?page=2')).toEqual([]);
});

test('any id can be read, and an unknown one is 404', async () => {
  const { apply, get } = await web();
  for (const id of ['a/b:{c}%?茶', 'x'.repeat(256)]) {
    await apply(post(id));
    expect((await get(`/v1/articles/${encodeURIComponent(id)}`)).json().id).toBe(id);
  }
  expect((await get('/v1/articles/unknown')).statusCode).toBe(404);
});

test('bad input is 400 and names the field', async () => {
  const { get, submit } = await web();
  for (const [field, response] of [
    ['title', await submit({ user: 'ann', link: '' })],
    ['order', await get('/v1/articles?order=votes')],
    ['page', await get('/v1/articles?page=0')],
    ['page', await get('/v1/articles?page=two')],
    ['group', await get(`/v1/articles?group=${'x'.repeat(257)}`)],
  ]) {
    expect(response.json()).toMatchObject({ statusCode: 400, issues: [{ field }] });
  }
});
