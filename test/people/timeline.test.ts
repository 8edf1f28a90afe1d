import { expect, test } from 'vitest';
import { seeded } from '../support/random.js';
import { post } from '../votes/site.js';
import { peopleModel } from './model.js';
import { follow, network, times } from './network.js';

test('every page is right where a few of 700 posters wrote most of the articles', async () => {
  const [{ apply, people }, random] = [await network(), seeded(1)];
  const events = [
    ...times(700, (n) => follow('me', `p${n}`)),
    ...times(4000, (n) => post(`${n}`, { user: `p${random.logUniform(800)}` }, random.int(0, 2000))),
    post('before 1970', { user: 'p1', occurredAt: '1900-01-01T00:00:00Z' }),
  ];
  await apply(events);
  const model = peopleModel(events);
  const last = Math.ceil(model.timeline('me').total / 25);
  for (const page of [1, 2, 3, 20, 100, last, last + 1, 1e9]) {
    expect(await people.timeline('me', { page })).toEqual(model.timeline('me', { page }));
  }
});

test('a page past the 100,000th article is refused', async () => {
  const { apply, people, redis, prefix } = await network();
  await apply([follow('me', 'ann')]);
  for (let n = 0; n < 11; n++)
    await redis.zadd(`${prefix}bylines:ann`, times(10_000, (m) => [0, `${n} ${m}`]).flat());
  await expect(people.timeline('me', { page: 4001 })).rejects.toThrow(/page.*at most 4000/);
});
