import { expect, onTestFinished, test } from 'vitest';
import { testFleet } from '../support/fleet.js';
import { INTERRUPTIONS, interruptible } from '../support/interrupt.js';

const MEMBERS = Array.from({ length: 5000 }, (_, n) => `m${n}`);

test.for(INTERRUPTIONS)('a %s between steps keeps the data and spoils a cursor', async (kind) => {
  const server = await interruptible(kind);
  onTestFinished(server.stop);
  const { redis } = await testFleet('standalone', { REDIS_URL: server.url });
  await redis.sadd('set', MEMBERS);
  async function scan() {
    const found = new Set();
    for await (const some of redis.sscanStream('set', { count: 500 })) for (const one of some) found.add(one);
    return found.size;
  }

  const pauses = [];
  const meanwhile = async (steps) => pauses.push([steps, await redis.scard('set')]);
  expect(await server.during(scan, { meanwhile })).toBeLessThan(5000);
  expect(pauses).toEqual([1, 2, 4, 8].map((steps) => [steps, 5000]));
  expect(await scan()).toBe(5000);

  const piped = () => redis.pipeline().incr('n').incr('n').exec();
  await server.during(() => piped().then(piped).then(piped));
  expect(await redis.get('n')).toBe('6');
  await expect(server.during(piped)).rejects.toThrow('The work ended after 1 steps');
});
