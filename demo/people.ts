import { READERS } from './votes.js';

const FIRST_NAMES = ['Ada', 'Bo', 'Chidi', 'Dana', 'Emil', 'Farah', 'Goran', 'Hana'];
const LAST_NAMES = ['Alder', 'Birch', 'Cedar', 'Hazel', 'Larch', 'Rowan'];
const TAGS = ['tea', 'coffee', 'baking', 'kitchen', 'garden', 'linen', 'herbs'];
const FIRST_FOLLOWS = 10 * READERS;

/** The articles' readers, who have profiles, and follow and unfollow each other, the low numbers most. */
export function peopleTraffic(random) {
  const profile = (n: number) => ({
    type: 'user.set',
    user: `reader-${n}`,
    name: `${random.pick(FIRST_NAMES)} ${random.pick(LAST_NAMES)}`,
    tags: TAGS.filter(() => random.chance(0.3)),
  });
  const relations = (count: number) =>
    Array.from({ length: count }, () => ({
      type: random.chance(0.8) ? 'follow' : 'unfollow',
      user: `reader-${random.int(1, READERS)}`,
      target: `reader-${1 + random.logUniform(READERS)}`,
    })).filter(({ user, target }) => user !== target);

  let started = false;
  return () => {
    if (started) return [...relations(2), ...(random.chance(0.05) ? [profile(random.int(1, READERS))] : [])];
    started = true;
    return [...Array.from({ length: READERS }, (_, n) => profile(n + 1)), ...relations(FIRST_FOLLOWS)];
  };
}
