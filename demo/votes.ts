const GROUPS = ['tea', 'coffee', 'baking', 'kitchen', 'garden'];
const OPENINGS = ['How to choose', 'A short history of', 'Five mistakes with', 'In praise of', 'Caring for'];
const SUBJECTS = ['teapots', 'sourdough', 'cast iron', 'espresso', 'window herbs', 'linen aprons'];
const FIRST_ARTICLES = 30;
export const READERS = 500;

/** Readers who post now and then, and vote mostly on the newest articles. */
export function voteTraffic(random) {
  let posted = 0;
  const user = () => `reader-${random.int(1, READERS)}`;
  const articleId = () => `story-${posted - random.logUniform(posted)}`;
  const post = () => ({
    type: 'article.post',
    articleId: `story-${++posted}`,
    user: user(),
    title: `${random.pick(OPENINGS)} ${random.pick(SUBJECTS)}`,
    link: `https://example.com/stories/${posted}`,
    groups: [random.pick(GROUPS)],
  });
  const vote = () => ({
    type: 'vote',
    articleId: articleId(),
    user: user(),
    direction: random.chance(0.8) ? 'up' : random.pick(['down', 'none']),
  });
  const regroup = () => ({
    type: 'article.group',
    articleId: articleId(),
    [random.pick(['add', 'remove'])]: [random.pick(GROUPS)],
  });

  return () => [
    ...Array.from({ length: posted === 0 ? FIRST_ARTICLES : Number(random.chance(0.05)) }, post),
    ...Array.from({ length: random.int(1, 6) }, vote),
    ...(random.chance(0.05) ? [regroup()] : []),
  ];
}
