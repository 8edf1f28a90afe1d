import { describe, expect, test } from 'vitest';
import { RESCALE_PERIOD_MS, rescale } from '../../shared/sessions/cleanup.js';
import { TARGETS } from '../support/fleet.js';
import { shop, T0, times, view } from './shop.js';

const ONE_STEP = AbortSignal.abort();

async function viewed(target, scoresByItem) {
  const fleet = await shop(target);
  await fleet.redis.zadd(
    fleet.key('viewed:'),
    ...Object.entries(scoresByItem).flatMap((pair) => pair.reverse()),
  );
  return fleet;
}

/** `i0` is the most viewed. */
const ladder = (count, scale = 1) => Object.fromEntries(times(count, (n) => [`i${n}`, (n - 10_000) * scale]));

describe.each(TARGETS)('rescaling on %s', (target) => {
  test('keeps the most viewed and halves them once a period, however many run', async () => {
    const { store, scores } = await viewed(target, { a: -20, b: -15, c: -10, d: -5, e: -1 });
    const runs = await Promise.all(times(4, () => rescale(store, 2, T0)));
    expect(runs.filter(({ finished }) => finished)).toHaveLength(1);
    await rescale(store, 2, T0 + RESCALE_PERIOD_MS - 1);
    expect(await scores('viewed:')).toEqual({ a: -10, b: -7.5 });

    await rescale(store, 2, T0 + RESCALE_PERIOD_MS);
    await rescale(store, 2, T0);
    expect(await scores('viewed:')).toEqual({ a: -5, b: -3.75 });
  });

  test('views that come while it halves count in full, and readers see one scale', async () => {
    const { store, scores, write, sessionKeys } = await viewed(target, ladder(2000));
    const [before, after] = [ladder(2000), ladder(2000, 0.5)];
    let steps = 0;
    while (!(await rescale(store, 2000, T0, ONE_STEP)).finished) {
      const items = [...times(40, (n) => `i${n * 50}`), `new${steps}`];
      await write(
        items.map((item) => view('t', item, T0 + steps)).map((event, n) => ({ ...event, token: `t${n}` })),
      );
      for (const expected of [before, after]) {
        for (const item of items) expected[item] = (expected[item] ?? 0) - 1;
      }
      expect(await scores('viewed:')).toEqual(before);
      steps++;
    }
    expect(steps).toBeGreaterThan(5);
    expect(await scores('viewed:')).toEqual(after);
    expect(await sessionKeys()).not.toContain('sessions:halved');
  });
});

test.each([1, 2, 3, 6])(
  'a rescaling that stopped after %i steps is finished by the next run',
  async (steps) => {
    const { store, scores } = await viewed('standalone', ladder(4500));
    for (let n = 0; n < steps; n++) expect((await rescale(store, 2000, T0, ONE_STEP)).finished).toBe(false);
    await rescale(store, 2000, T0 + 1000);
    expect(await scores('viewed:')).toEqual(ladder(2000, 0.5));
  },
);

test.each([1023, 4095])('a halving that was left at the scan cursor %i loses no item', async (cursor) => {
  const { store, redis, key, scores } = await viewed('standalone', ladder(2000));
  await redis.hset(key('sessions:upkeep'), { period: T0 / RESCALE_PERIOD_MS, cursor });
  await redis.zadd(key('sessions:halved'), -4996.5, 'i7');
  await rescale(store, 2000, T0);
  expect(await scores('viewed:')).toEqual(ladder(2000, 0.5));
});

test('a halving left over from the last period is finished before this one begins', async () => {
  const { store, scores } = await viewed('standalone', ladder(1000));
  for (let n = 0; n < 2; n++) await rescale(store, 1000, T0, ONE_STEP);
  await rescale(store, 1000, T0 + RESCALE_PERIOD_MS);
  expect(await scores('viewed:')).toEqual(ladder(1000, 0.25));
});

test('no views, and scores that have dwindled to nothing, are no error', async () => {
  const { store, redis, key, sessions } = await shop();
  expect(await rescale(store, 2, T0)).toEqual({ finished: true, done: true });
  await redis.zadd(key('viewed:'), -2 * Number.MIN_VALUE, 'a');
  for (const period of [1, 2, 3]) await rescale(store, 2, T0 + period * RESCALE_PERIOD_MS);
  expect(await sessions.popular()).toEqual({ items: [{ item: 'a', views: 0 }] });
});
