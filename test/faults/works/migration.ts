import { migrate } from '../../../shared/migrations/migrate.js';
import { bucketOf, sellerKeys } from '../../../shared/rankings/keys.js';
import { formatKey } from '../../../shared/runtime/redis/format.js';
import { writeArticles } from '../../../shared/votes/write.js';
import { purchase } from '../../rankings/events.js';
import { loadFixture, RELEASES } from '../../release/fixture.js';
import { DAY, type Stage, times, type Work } from './stage.js';

/** More than one step takes of orders, forgotten figures and votes, as format 1 had them. */
async function storeMuch(stage: Stage) {
  const { store } = stage;
  const { redis } = store;
  const { base } = sellerKeys(store.keyspace, 's');
  const orderIds = times(100_000, (n) => `o${n}`).filter((id) => bucketOf(id) === 0);
  await stage.apply(orderIds.map((id, n) => purchase(id, { [`p${n}`]: [2, 1 + n] })));
  const records = Object.entries(await redis.hgetall(`${base}:orders:0`));
  await redis.del(`${base}:orders:0`, `${base}:totals`);
  await redis.hset(
    `${base}:orders:0`,
    Object.fromEntries(records.slice(600).map(([id, text]) => [id, `sgq0a1 ${text}`])),
  );
  await redis.sadd(`${base}:sealed`, 'fcx');

  const posted = Date.now() - 8 * DAY;
  const post = (occurredAt: number) =>
    writeArticles(store, [
      { type: 'article.post', articleId: 'a:b é', user: 'cy', title: 'Tea', link: '/tea', occurredAt },
    ]);
  await post(posted);
  await writeArticles(
    store,
    times(1500, (n) => ({
      type: 'vote',
      articleId: 'a:b é',
      user: `u${n}`,
      occurredAt: posted + (n % 100 ? 0 : 7 * DAY),
    })),
  );
  // An earlier post has closed the voting before one vote in a hundred, and its recount missed them.
  await post(posted - DAY);
  for (const key of await stage.keys('*posted:*')) await redis.hdel(key, 'cursor');
  await redis.del(await stage.keys('*bylines:*'));
  return orderIds.length;
}

export const migrateStore: Work = async (stage) => {
  const { store, client, context } = stage;
  const orders = await storeMuch(stage);
  await store.redis.del(await stage.keys('*bull*'));
  await loadFixture(stage, RELEASES[0]);
  await stage.interrupted(() => migrate(context));

  stage.same('format', (await store.redis.get(formatKey(store))).split(' ').length, 2);
  const { units, incomplete, orders: counted } = await client.summary('s');
  stage.same(
    'totals',
    { units, incomplete, counted },
    { units: 2 * orders, incomplete: 'orders', counted: orders - 600 },
  );
  for (const sellerId of await client.sellers())
    stage.same(`differences of ${sellerId}`, (await client.verify(sellerId)).differences, []);
  stage.same('votes', (await client.votes.get('a:b é')).votes, 1486);
  stage.same('articles in timelines', await store.redis.hlen(`${store.keyspace.group('votes')}bylines:`), 4);
};
