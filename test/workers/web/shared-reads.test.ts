import Fastify from 'fastify';
import { expect, test } from 'vitest';
import { sharedReads } from '../../../workers/web/http/shared-reads.js';

test('callers share a read only if it starts after they arrive, and only at one address', async () => {
  const reads = [];
  let arrived = 0;
  const answer = sharedReads();
  const app = Fastify().get('/', ({ url }, reply) => {
    arrived++;
    return answer(reply, () => new Promise((end) => reads.push({ url, end })));
  });
  const ask = async (url) => (await app.inject(url)).json();

  const first = ask('/');
  await expect.poll(() => reads.length).toBe(1);
  const later = Promise.all([ask('/'), ask('/'), ask('/?other')]);
  await expect.poll(() => arrived).toBe(4);
  expect(reads.map(({ url }) => url)).toEqual(['/', '/?other']);
  reads[0].end('old');
  await expect.poll(() => reads.length).toBe(3);
  reads[1].end('other');
  reads[2].end('new');
  expect([await first, ...(await later)]).toEqual(['old', 'new', 'new', 'other']);
});
