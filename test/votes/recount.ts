const WEEK = 7 * 86_400_000;
const TIE_ORDER = ['up', 'down', 'none'];

const timeOf = (event) => Date.parse(event.occurredAt);

function currentVotes(post, events) {
  const votes = events
    .filter((event) => event.type === 'vote' && timeOf(event) <= timeOf(post) + WEEK)
    .map((event) => ({ user: event.user, time: timeOf(event), direction: event.direction ?? 'up' }))
    .sort((a, b) => a.time - b.time || TIE_ORDER.indexOf(a.direction) - TIE_ORDER.indexOf(b.direction));
  const current = new Map([[post.user, 'up'], ...votes.map(({ user, direction }) => [user, direction])]);
  const voters = (wanted) => [...current.keys()].filter((user) => current.get(user) === wanted).sort();
  return { up: voters('up'), down: voters('down') };
}

function currentGroups(post, events) {
  const changes = [{ ...post, add: post.groups }, ...events.filter(({ type }) => type === 'article.group')];
  const latest = (list, name) =>
    Math.max(...changes.filter((change) => change[list]?.includes(name)).map(timeOf));
  const added = new Set(changes.flatMap(({ add }) => add ?? []));
  return [...added].filter((name) => latest('add', name) > latest('remove', name)).sort();
}

/**
 * What the rules make of a set of stamped events, sharing no code with the product: by id, the article as the
 * client reads it and its up-voters. Different posts of one id must differ in time.
 */
export function recountVotes(events) {
  const byArticle = new Map();
  for (const event of events) {
    if (!byArticle.get(event.articleId)?.push(event)) byArticle.set(event.articleId, [event]);
  }
  const counted = new Map();
  for (const [id, own] of byArticle) {
    const [post] = own.filter(({ type }) => type === 'article.post').sort((a, b) => timeOf(a) - timeOf(b));
    if (!post || own.some(({ type }) => type === 'article.remove')) continue;
    const { up, down } = currentVotes(post, own);
    const article = {
      id,
      title: post.title,
      link: post.link,
      poster: post.user,
      time: timeOf(post) / 1000,
      votes: up.length,
      downvotes: down.length,
      score: (timeOf(post) + 432_000 * (up.length - down.length)) / 1000,
      groups: currentGroups(post, own),
    };
    counted.set(id, { article, upVoters: up });
  }
  return counted;
}
