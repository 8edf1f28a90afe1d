import { expect, test } from 'vitest';
import { tempFile } from '../operations/backup/site.js';
import { post, remove } from '../votes/site.js';
import { askBoth, peopleModel, readsOf } from './model.js';
import { follow, network, profile, times, unfollow } from './network.js';

const EVENTS = [
  profile('a:{1}', { name: 'Ann', tags: ['tea', 'jam'] }, 5),
  profile('__proto__', { tags: ['jam', 'tea'] }),
  ...times(1200, (n) => follow('a:{1}', `u${n}`)),
  ...times(120, (n) => follow(`u${n}`, n % 2 ? 'a:{1}' : 'star')),
  { ...follow('u1', 'old'), occurredAt: '1960-01-01T00:00:00Z' },
  { ...unfollow('u1', 'older'), occurredAt: '1950-01-01T00:00:00Z' },
  unfollow('a:{1}', 'u3', 5),
  ...times(30, (n) => post(`p${n}`, { user: `u${n}` }, n)),
  remove('p29'),
];
const LOSERS = [follow('a:{1}', 'u3', 5), profile('a:{1}', { name: 'Old' }, 4), post('p29', { user: 'u29' })];

async function expectModel({ people }, events) {
  const reads = [
    ['named', 'ANN'],
    ...['a:{1}', '__proto__', 'u1', 'star'].flatMap((user) => readsOf(user, 'u5')),
  ];
  for (const { key, found, expected } of await askBoth(people, peopleModel(events), reads))
    expect(found, key).toEqual(expected);
}

test.each([
  ['standalone', 'cluster'],
  ['cluster', 'standalone'],
])('people and removals go from %s to %s, and a second restore undoes nothing', async (from, to) => {
  const [source, target, file] = [await network(from), await network(to), tempFile()];
  await source.apply(EVENTS);
  expect(await source.client.backup.export(file)).toMatchObject({ people: 122 });
  await target.client.backup.restore(file);
  await expectModel(target, EVENTS);
  expect((await (await target.client.send([...LOSERS, ...EVENTS])).wait()).unchanged).toHaveLength(
    LOSERS.length + EVENTS.length,
  );

  const later = [unfollow('a:{1}', 'u1', 9), profile('a:{1}', { name: 'New' }, 9)];
  await target.apply(later);
  await target.client.backup.restore(file);
  await expectModel(target, [...EVENTS, ...later]);
});

test('a target that has one of the people from elsewhere is refused', async () => {
  const [source, target, file] = [await network(), await network(), tempFile()];
  await source.apply([follow('ann', 'bo'), follow('cy', 'bo')]);
  await source.client.backup.export(file);
  await target.apply([unfollow('ann', 'di')]);
  await expect(target.client.backup.restore(file)).rejects.toThrow('people from elsewhere: "ann"');
  expect((await target.people.followers('bo')).total).toBe(0);
});
