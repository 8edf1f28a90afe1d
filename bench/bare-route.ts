// The least that a web process could do for a top 50: one Fastify route with one ZREVRANGE.
import Fastify from 'fastify';
import { Redis } from 'ioredis';

const redis = new Redis(process.env.REDIS_URL);
const app = Fastify().get('/v1/sellers/:id/top', async ({ params }) => {
  const flat = await redis.zrevrange(`seller:rank:${params.id}`, 0, 49, 'WITHSCORES');
  const items = [];
  for (let at = 0; at < flat.length; at += 2)
    items.push({ productId: flat[at], units: Number(flat[at + 1]) });
  return { items };
});
const address = await app.listen({ host: '127.0.0.1', port: 0 });
console.log(JSON.stringify({ address, msg: 'started' }));
