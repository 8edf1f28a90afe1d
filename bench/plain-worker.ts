// The usual way, as a process: a stock BullMQ worker that adds each purchase's first line to the seller's
// board with one ZINCRBY. With BOARDS=redis-rank it keeps our four boards through redis-rank instead.
// Settings: REDIS_URL (standalone), CONCURRENCY, LOCK_MS (BullMQ's 30 s makes a fault run slow).
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { Leaderboard } from 'redis-rank';

const { REDIS_URL, CONCURRENCY = 100, LOCK_MS = 30_000, BOARDS } = process.env;
const redis = new Redis(REDIS_URL, { maxRetriesPerRequest: null }).on('error', () => {});

async function plain({ data: { type, sellerId, lines } }) {
  const [{ productId, quantity }] = lines;
  await redis.zincrby(`seller:rank:${sellerId}`, type === 'refund' ? -quantity : quantity, productId);
}

const boards = new Map();

async function ranked({ data: { type, sellerId, occurredAt, lines } }) {
  const [{ productId, quantity, amount = 0 }] = lines;
  const sign = type === 'refund' ? -1 : 1;
  const day = `:${occurredAt.slice(0, 10).replaceAll('-', '')}`;
  const updates = { '': quantity, ':revenue': amount, [day]: quantity, [`${day}:revenue`]: amount };
  await Promise.all(
    Object.entries(updates).map(([ending, value]) => {
      const key = `seller:rank:${sellerId}${ending}`;
      if (!boards.has(key))
        boards.set(
          key,
          new Leaderboard(redis, key, { sortPolicy: 'high-to-low', updatePolicy: 'aggregate' }),
        );
      return boards.get(key).updateOne(productId, sign * value);
    }),
  );
}

const worker = new Worker('purchase', BOARDS === 'redis-rank' ? ranked : plain, {
  connection: redis,
  concurrency: Number(CONCURRENCY),
  lockDuration: Number(LOCK_MS),
  stalledInterval: Number(LOCK_MS),
  maxStalledCount: 1000,
  removeOnComplete: { count: 0 },
}).on('error', () => {});
await worker.waitUntilReady();
console.log('{"msg":"started"}');
