// What the rules make of a set of stamped events, sharing no code with the product.
import { recountVotes } from '../votes/recount.js';

const bytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const byTime = (a, b) => Date.parse(a.occurredAt) - Date.parse(b.occurredAt);
const tagsOf = (profile) => [...new Set(profile?.tags ?? [])];
const inKey = (id) => id.replace(/[%:{}]/g, encodeURIComponent);

/** Answers as `client.people` does. */
export function peopleModel(events) {
  const ofTypes = (...types) => events.filter(({ type }) => types.includes(type));
  // Both are sorted so that the event which wins comes last.
  const profiles = new Map(
    ofTypes('user.set')
      .sort(
        (a, b) =>
          byTime(a, b) ||
          bytes(a.name ?? '', b.name ?? '') ||
          bytes(JSON.stringify(tagsOf(a)), JSON.stringify(tagsOf(b))),
      )
      .map((event) => [event.user, event]),
  );
  const relations = ofTypes('follow', 'unfollow').sort(
    (a, b) => byTime(a, b) || Number(a.type === 'unfollow') - Number(b.type === 'unfollow'),
  );
  const [following, followers] = [new Map(), new Map()];
  const setOf = (sets, user) => sets.get(user) ?? sets.set(user, new Set()).get(user);
  for (const { type, user, target } of relations) {
    setOf(following, user)[type === 'follow' ? 'add' : 'delete'](target);
    setOf(followers, target)[type === 'follow' ? 'add' : 'delete'](user);
  }
  const users = [...new Set([...profiles.keys(), ...following.keys(), ...followers.keys()])].sort(bytes);
  const articles = [...recountVotes(events.filter(({ articleId }) => articleId)).values()]
    .map(({ article }) => article)
    .sort((a, b) => b.time - a.time || bytes(inKey(b.id), inKey(a.id)));

  const follows = (user, target) => setOf(following, user).has(target);
  const person = (user) => ({ user, name: profiles.get(user)?.name || null });
  const sharedTags = (a, b) => tagsOf(profiles.get(a)).filter((tag) => tagsOf(profiles.get(b)).includes(tag));
  const page = (all, { limit = 50, offset = 0 } = {}) => ({
    total: all.length,
    items: all.slice(offset, offset + limit),
  });
  const list = (test, query) => page(users.filter(test).map(person), query);

  return {
    users,
    get: (user) => ({
      ...person(user),
      tags: tagsOf(profiles.get(user)),
      following: setOf(following, user).size,
      followers: setOf(followers, user).size,
    }),
    named: (name, query?) => list((one) => person(one).name?.toUpperCase() === name.toUpperCase(), query),
    following: (user, query?) => list((one) => follows(user, one), query),
    followers: (user, query?) => list((one) => follows(one, user), query),
    friends: (user, query?) => list((one) => follows(user, one) && follows(one, user), query),
    common: (user, other, query?) => ({
      ...list((one) => follows(user, one) && follows(other, one), query),
      tags: sharedTags(user, other).sort(bytes),
    }),
    suggestions(user, { via = 'follows', min = via === 'tags' ? 2 : 1, ...query } = {}) {
      const scoreOf = (one) =>
        via === 'tags'
          ? sharedTags(user, one).length
          : [...setOf(following, user)].filter((between) => follows(between, one)).length;
      const scored = users
        .filter((one) => one !== user && !follows(user, one))
        .map((one) => ({ ...person(one), score: scoreOf(one) }))
        .filter(({ score }) => score >= min)
        .sort((a, b) => b.score - a.score);
      return { ...page(scored, query), complete: true };
    },
    timeline(user, { page: number = 1 } = {}) {
      const shown = articles.filter(({ poster }) => follows(user, poster));
      return {
        order: 'time',
        group: null,
        page: number,
        ...page(shown, { limit: 25, offset: 25 * (number - 1) }),
      };
    },
  };
}

/** Every kind of read of one user, each as a call's name and its arguments. */
export const readsOf = (user, other, window = {}) => [
  ['get', user],
  ['following', user, window],
  ['followers', user, window],
  ['friends', user, window],
  ['common', user, other, window],
  ['suggestions', user, window],
  ['suggestions', user, { min: 2, ...window }],
  ['suggestions', user, { via: 'tags', ...window }],
  ['suggestions', user, { via: 'tags', min: 1, ...window }],
  ['timeline', user],
  ['timeline', user, { page: 2 }],
];

/** Makes the reads, and gives each answer beside the model's. */
export function askBoth(people, model, reads) {
  return Promise.all(
    reads.map(async ([call, ...args]) => ({
      key: `${call} ${JSON.stringify(args)}`,
      found: await people[call](...args),
      expected: model[call](...args),
    })),
  );
}
