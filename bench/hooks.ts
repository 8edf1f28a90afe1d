import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../cli/local/redis-server.js';
import { createClient } from '../shared/client/index.js';
import { delivery } from '../test/shops/delivery.js';
import { item, order } from '../test/shops/shopify-bodies.js';
import { KEYS } from '../test/shops/stand-in.js';
import { spawnWorker } from '../test/support/processes.js';
import { until } from '../test/support/until.js';
import { percentile } from './figure.js';
import { withRig } from './rig.js';

const PER_SECOND = 500;
const WARM_UP = 2500;
const MEASURED = 5000;
const SELLERS = 10;
const SECRET_KEY = 'k'.repeat(32);
/** Addresses and the like, which bring a body to a real one's 8 KB. */
const UNREAD = Object.fromEntries(
  Array.from({ length: 170 }, (_, n) => [`field_${n}`, `some text of the order ${n}`]),
);

/** Shopify's deliveries, which cost `web` the most. Each is timed from when it was due, so a stall counts in full. */
export function hookSection({ scale, progress }) {
  const [warmUp, count] = [WARM_UP * scale, (WARM_UP + MEASURED) * scale];
  const deliveries = Array.from({ length: count }, (_, n) => {
    const lines = [1 + (n % 200), 201 + (n % 7)].map((id) =>
      item(id, 1, '9.90', { discount: '0.90', tax: '1.50' }),
    );
    return delivery('shopify', 'orders/create', order(n, lines, UNREAD), { sellerId: `${n % SELLERS}` });
  });
  const sellerIds = Array.from({ length: SELLERS }, (_, n) => `${n}`);

  return withRig(async ({ url: REDIS_URL }) => {
    const client = createClient({ redisUrl: REDIS_URL, secretKey: SECRET_KEY, timeoutMs: 30_000 });
    const [port, agent] = [await freePort(), new Agent({ keepAlive: true, maxSockets: 200 })];
    const env = { REDIS_URL, SECRET_KEY, PORT: `${port}` };
    const workers = await Promise.all(['web', 'purchase', 'delist'].map((name) => spawnWorker(name, env)));
    const post = ({ url: path, method, headers, payload }) =>
      new Promise((resolve, reject) => {
        const call = request({ host: '127.0.0.1', port, path, method, headers, agent }, (response) =>
          response.resume().on('end', () => resolve(response.statusCode)),
        );
        call.on('error', reject).end(payload);
      });
    try {
      for (const sellerId of sellerIds) {
        await client.setTimeZone(sellerId, 'UTC');
        await client.shops.connect(sellerId, { platform: 'shopify', secret: KEYS.secret });
      }
      progress(`delivering ${PER_SECOND} orders a second`);
      const started = performance.now();
      const answers = [];
      for (const [n, each] of deliveries.entries()) {
        const dueAt = started + (1000 * n) / PER_SECOND;
        if (dueAt > performance.now()) await sleep(dueAt - performance.now());
        answers.push(post(each).then((status) => ({ status, ms: performance.now() - dueAt })));
      }
      const all = await Promise.all(answers);
      const refused = all.find(({ status }) => status !== 200);
      if (refused) throw new Error(`A delivery got ${refused.status}`);
      await until(async () => {
        const summaries = await Promise.all(sellerIds.map((sellerId) => client.summary(sellerId)));
        return summaries.reduce((sum, { revenue }) => sum + revenue, 0) === 1800 * count;
      });

      const times = all.slice(warmUp).map(({ ms }) => ms);
      return [
        { name: 'delivery answered, median', value: percentile(times, 0.5), unit: 'ms' },
        {
          name: 'delivery answered, p99',
          value: percentile(times, 0.99),
          unit: 'ms',
          target: { better: 'lower', must: 100 },
        },
      ];
    } finally {
      agent.destroy();
      await client.close();
      await Promise.all(workers.map((worker) => worker.stop('SIGKILL')));
    }
  });
}
