// Recounts of votes and carts, written from the rules alone. Each gives what it expects beside what it found
// in the keys that other programs read.

const time = (event) => Date.parse(event.occurredAt);

/** The winning event for each owner and field: the latest, and among those the highest in `tieBreak`. */
function winners(events, owner: string, field: string, tieBreak: (event) => number) {
  const byOwner = new Map<string, Map<string, unknown>>();
  for (const event of events) {
    const fields = byOwner.get(event[owner]) ?? new Map();
    byOwner.set(event[owner], fields);
    const held = fields.get(event[field]);
    if (!held || (time(event) - time(held) || tieBreak(event) - tieBreak(held)) > 0) {
      fields.set(event[field], event);
    }
  }
  return byOwner;
}

const pair = (key: string, expected: unknown, found: unknown) => ({
  key,
  expected: JSON.stringify(expected),
  found: JSON.stringify(found),
});

/** The workload posts each article once and votes only while voting is open. */
export async function compareVotes({ redis, keyspace }, events) {
  const start = keyspace.group('votes');
  const votes = events.filter(({ type }) => type === 'vote');
  const standing = winners(votes, 'articleId', 'user', (vote) =>
    ['up', 'down', 'none'].indexOf(vote.direction),
  );
  const removed = new Set(
    events.filter(({ type }) => type === 'article.remove').map(({ articleId }) => articleId),
  );
  const pairs = [];
  for (const post of events.filter(({ type }) => type === 'article.post')) {
    const directions = new Map([[post.user, 'up']]);
    for (const [user, vote] of standing.get(post.articleId) ?? []) directions.set(user, vote.direction);
    const voters = (direction) => [...directions.keys()].filter((user) => directions.get(user) === direction);
    const [up, down] = [voters('up').sort(), voters('down').length];

    const member = `article:${post.articleId}`;
    const [counts, score, posted, voted] = await Promise.all([
      redis.hmget(start + member, 'votes', 'downvotes'),
      redis.zscore(`${start}score:`, member),
      redis.zscore(`${start}time:`, member),
      redis.smembers(`${start}voted:${post.articleId}`),
    ]);
    if (removed.has(post.articleId)) {
      pairs.push(pair(member, [null, null, null, null], [...counts, score, posted, ...voted]));
      continue;
    }
    const expected = [up.length, down, 432 * (up.length - down), up];
    pairs.push(pair(member, expected, [...counts.map(Number), Math.round(score - posted), voted.sort()]));
  }
  return pairs;
}

export async function compareCarts({ redis, keyspace }, events) {
  const loggedOut = new Set(events.filter(({ type }) => type === 'session.logout').map(({ token }) => token));
  const changes = events.filter(({ type }) => type === 'cart.set');
  const pairs = [];
  for (const [token, items] of winners(changes, 'token', 'item', ({ count }) => count)) {
    const kept = loggedOut.has(token) ? [] : [...items.values()].filter(({ count }) => count > 0);
    const expected = kept.map(({ item, count }) => [item, `${count}`]);
    const found = Object.entries(await redis.hgetall(`${keyspace.group('sessions')}cart:${token}`));
    pairs.push(pair(`cart:${token}`, expected.sort(), found.sort()));
  }
  return pairs;
}
