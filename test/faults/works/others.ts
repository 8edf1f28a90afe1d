import { finishLoads, forgetUncached, leaseRows, scheduleRows } from '../../../shared/rows/write.js';
import { cleanUp, rescale } from '../../../shared/sessions/cleanup.js';
import { writeSessions } from '../../../shared/sessions/write.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { DAY, type Stage, times, type Work } from './stage.js';

const TEA = { user: 'ann', title: 'Tea', link: 'https://example.com/tea' };
const RULES = { idleMs: 30 * DAY, timeZone: 'UTC' };

/** Hands events to the vote worker's handler, so that its calls are the only steps. */
const handleVotes = ({ context }: Stage, events) =>
  voteJobs.open(context).handle(
    events.map((event) => ({ ...event, queuedAt: Date.now() })),
    Date.now(),
  );

export const postArticle: Work = async (stage) => {
  const taken = times(600, (n) => ({ type: 'article.post', articleId: `${n + 1}`, ...TEA, occurredAt: n }));
  await handleVotes(stage, taken);
  const { id, votes } = await stage.interrupted(() => stage.client.votes.post(TEA));
  stage.same('id and votes', [id, votes], ['601', 1]);
  stage.same('articles', (await stage.client.votes.list()).total, 601);
};

export const recountBallots: Work = async (stage) => {
  const posted = Date.now() - 8 * DAY;
  const post = (day: number) => ({
    type: 'article.post',
    articleId: 'a',
    ...TEA,
    occurredAt: posted + day * DAY,
  });
  const vote = (user: string, day: number) => ({
    type: 'vote',
    articleId: 'a',
    user,
    occurredAt: posted + day * DAY,
  });
  // The earlier post closes the voting before nine in ten of these.
  await handleVotes(stage, [post(0), ...times(4000, (n) => vote(`u${n}`, n % 10 ? 7 : 0))]);
  const move = { type: 'article.group', articleId: 'a', add: ['tea'], occurredAt: posted };
  await stage.interrupted(() => handleVotes(stage, [post(-1), move]), {
    meanwhile: (steps) => handleVotes(stage, [vote(`late${steps}`, 0)]),
  });
  const votes = 1 + 400 + stage.interruptions;
  const [article] = (await stage.client.votes.list({ group: 'tea' })).items;
  stage.same('votes', [article.votes, article.recounting], [votes, undefined]);
  stage.same('voters', await stage.store.redis.scard(`${stage.store.keyspace.group('votes')}voted:a`), votes);
};

export const halveViews: Work = async (stage) => {
  const { store } = stage;
  const [key, now] = [`${store.keyspace.group('sessions')}viewed:`, Date.now()];
  await store.redis.zadd(key, ...times(5000, (n) => [n - 5000, `i${n}`]).flat());
  const expected = new Map(times(5000, (n) => [`i${n}`, (n - 5000) / 2]));
  async function meanwhile(steps: number) {
    const items = [`i${steps}`, `i${4999 - steps}`, `new${steps}`];
    for (const item of items) expected.set(item, (expected.get(item) ?? 0) - 1);
    const views = items.map((item) => ({ type: 'session.touch', token: `t${steps}`, item, occurredAt: now }));
    await writeSessions(store, views, RULES, now);
  }
  // A view that comes after the last step counts in full too.
  await stage.interrupted(() => rescale(store, 5000, now), { meanwhile });
  const scores = await store.redis.zmscore(key, [...expected.keys()]);
  const wrong = [...expected.values()].filter(
    (score, n) => scores[n] === null || Number(scores[n]) !== score,
  );
  stage.same('items lost or miscounted', wrong.length, 0);
};

export const cleanSessions: Work = async (stage) => {
  const now = Date.now();
  const carts = times(1500, (n) => ({
    type: 'cart.set',
    token: `t${n}`,
    item: 'tea',
    count: 1,
    occurredAt: now + n,
  }));
  await writeSessions(stage.store, carts, RULES, now);
  const { sessions } = await stage.interrupted(() => cleanUp(stage.store, { ...RULES, limit: 1 }, now));
  stage.same('removed', sessions, 1499);
  const start = stage.store.keyspace.group('sessions');
  stage.same('carts left', await stage.keys(`${start}cart:*`), [`${start}cart:t1499`]);
};

export const refreshRows: Work = async (stage) => {
  const [{ store }, now] = [stage, Date.now()];
  const rowIds = times(450, (n) => `r${n}`);
  const schedule = (delay: number, at: number) =>
    scheduleRows(
      store,
      rowIds.map((rowId) => ({ rowId, delay, occurredAt: at })),
      at,
    );
  await stage.interrupted(async () => {
    await schedule(60, now);
    for (let more = true; more; ) {
      const lease = await leaseRows(store, { list: 'schedule', limit: 200, leaseMs: 7000 }, now);
      await finishLoads(
        store,
        lease,
        lease.rows.map(({ rowId }) => ({ kind: 'found', json: `"${rowId}"` })),
        now,
      );
      more = lease.more;
    }
  });
  stage.same(
    'values',
    await Promise.all(rowIds.map((id) => stage.client.rows.json(id))),
    rowIds.map((id) => `"${id}"`),
  );
  await stage.interrupted(() => schedule(0, now + 1).then(() => forgetUncached(store, now + 2 * DAY)));
  stage.same('keys left', [...(await stage.keys('*inv:*')), ...(await stage.keys('*rows:*'))], []);
};
