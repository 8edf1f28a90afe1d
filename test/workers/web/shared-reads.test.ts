import { EventEmitter } from 'node:events';
import Fastify from 'fastify';
import { expect, test } from 'vitest';
import { SharedReads } from '../../../workers/web/http/reads.js';

test('callers share a read only if it starts after they arrive, and only at one address', async () => {
  const reads = [];
  let arrived = 0;
  const shared = new SharedReads();
  const app = Fastify().get('/', ({ url }, reply) => {
    arrived++;
    return shared.read(url, reply, () => new Promise((end) => reads.push({ url, end })));
  });
  const ask = async (url) => (await app.inject(url)).body;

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

test('a read is given up only when all its callers have hung up', async () => {
  const shared = new SharedReads();
  const signals = [];
  const callers = [new EventEmitter(), new EventEmitter()];
  for (const raw of callers)
    shared.read('key', { raw }, ({ signal }) => new Promise(() => signals.push(signal)));
  await expect.poll(() => signals.length).toBe(1);
  callers[0].emit('close');
  expect(signals[0].aborted).toBe(false);
  callers[1].emit('close');
  expect(signals[0].reason).toMatchObject({ statusCode: 499 });
});

test('a read whose callers all hung up while it waited is never started', async () => {
  const shared = new SharedReads();
  const ends = [];
  const ask = (raw) => shared.read('key', { raw }, () => new Promise((end) => ends.push(end)));
  const first = ask(new EventEmitter());
  await expect.poll(() => ends.length).toBe(1);
  const leaving = new EventEmitter();
  const abandoned = ask(leaving);
  leaving.emit('close');
  ends[0]('first');
  expect(await first).toBe('first');
  await expect(abandoned).rejects.toMatchObject({ statusCode: 499 });
  expect(ends).toHaveLength(1);
});
