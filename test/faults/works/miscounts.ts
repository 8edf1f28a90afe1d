import { readCapabilities } from '../../../shared/runtime/redis/format.js';
import { ballotCheck } from '../../../shared/votes/mend.js';
import { writePosts, writeVotes } from '../../../shared/votes/write.js';
import { DAY, times, type Work } from './stage.js';

export const mendMiscounts: Work = async (stage) => {
  const { store, client, context } = stage;
  const [now, ids] = [Date.now(), ['right', 'a:b é']];
  const posted = now - 8 * DAY;
  const post = (articleId: string, occurredAt: number) =>
    writePosts(store, [{ articleId, user: 'ann', title: 'Tea', link: '/tea', occurredAt }], now);
  for (const articleId of ids) {
    await post(articleId, posted);
    const vote = (n: number) => ({ articleId, user: `u${n}`, occurredAt: posted + (n % 100 ? 0 : 7 * DAY) });
    await writeVotes(store, times(1500, vote), now);
  }
  // As 0.1 left it: an earlier post has closed the voting before one vote in a hundred, and its recount missed them.
  await post(ids[1], posted - DAY);
  for (const key of await stage.keys('*posted:*')) await store.redis.hdel(key, 'cursor');
  const counts = async () =>
    (await Promise.all(ids.map((id) => client.votes.get(id)))).flatMap(
      ({ votes, recounting }) => recounting ?? votes,
    );
  stage.same('votes before', await counts(), [1501, 1501]);

  await stage.interrupted(() => ballotCheck(context).run(now, new AbortController().signal));
  stage.same('votes', await counts(), [1501, 1486]);
  stage.same('capabilities', await readCapabilities(store), ['checked-ballots']);
};
