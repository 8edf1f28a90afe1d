import { expect, onTestFinished, test } from 'vitest';
import { storeOptions } from '../../shared/runtime/process/config.js';
import { lead } from '../../shared/runtime/scheduler/leader.js';
import { voteTasks } from '../../shared/votes/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { importReleased } from '../support/released.js';
import { post, remove } from '../votes/site.js';
import { peopleModel } from './model.js';
import { follow, network, times } from './network.js';

const TEA = { title: 'Tea', link: 'https://example.com/tea' };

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

test.each(TARGETS)(
  "the released client's articles reach timelines, and removed ones do not, on %s",
  async (target) => {
    const { apply, people, context, client } = await network(target);
    const released = (await importReleased()).createClient(storeOptions(context.config));
    onTestFinished(() => released.close());
    await apply([follow('me', 'a:nn'), remove('2')]);
    const first = await released.votes.post({ user: 'a:nn', ...TEA });
    const doomed = await released.votes.post({ user: 'a:nn', ...TEA });
    expect([first.id, doomed.id]).toEqual(['1', '3']);
    await apply([remove('3')]);
    expect(await people.timeline('me')).toMatchObject({ total: 0, incomplete: 'filling' });

    const scheduler = lead(voteTasks(context), context);
    onTestFinished(() => scheduler.stop());
    const shown = (...items) => ({ order: 'time', group: null, page: 1, total: items.length, items });
    await expect.poll(() => people.timeline('me')).toEqual(shown(first));
    const later = await released.votes.post({ user: 'a:nn', ...TEA });
    await expect.poll(() => people.timeline('me')).toEqual(shown(later, first));
    await (await client.votes.remove(first.id)).wait();
    expect(await people.timeline('me')).toEqual(shown(later));
  },
);
