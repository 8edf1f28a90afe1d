// The whole fleet on a throwaway Redis and PostgreSQL, with generated traffic, until Ctrl-C.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../cli/local/redis-server.js';
import { createClient } from '../shared/client/index.js';
import { spawnCli } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { DEMO_SELLERS, demoCatalogue, orderTraffic } from './orders.js';
import { peopleTraffic } from './people.js';
import { rowTraffic, startDemoDatabase } from './rows.js';
import { sessionTraffic } from './sessions.js';
import { startDemoShop } from './shop.js';
import { startStorefront } from './storefront.js';
import { voteTraffic } from './votes.js';

const TICK_MS = 250;
/** A demo that was forgotten ends by itself. */
const LONGEST_MS = 3_600_000;

let endsAt = Date.now() + LONGEST_MS;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    endsAt = 0;
  });
}

const mariadb = process.argv.includes('--mariadb');
console.log(`Starting Redis, ${mariadb ? 'MariaDB' : 'PostgreSQL'} and the fleet…`);
const database = await startDemoDatabase(mariadb);
const redis = await spawnRedis();
const port = await freePort(Number(process.env.PORT || 3000));
const web = `http://127.0.0.1:${port}`;
const storefront = await startStorefront(web);
const shop = await startDemoShop(seeded(2));
const env = {
  REDIS_URL: redis.url,
  PORT: `${port}`,
  PUBLIC_MARKET: 'true',
  PUBLIC_ATTRIBUTES: 'country',
  SECRET_KEY: randomBytes(32).toString('hex'),
  LOG_LEVEL: 'warn',
  LOG_FORMAT: 'pretty',
  ...database.env,
};
// Detached, so that Ctrl-C reaches this process alone and things stop in order.
const fleet = spawnCli(['up'], env, { detached: true });
fleet.child.stdout.pipe(process.stdout);
const client = createClient({ redisUrl: redis.url, secretKey: env.SECRET_KEY });

try {
  await fleet.printed(/The fleet is up/, 180_000);
  for (const [sellerId, settings] of Object.entries(DEMO_SELLERS)) await client.setSeller(sellerId, settings);
  await (await client.send(demoCatalogue(storefront.url))).wait();
  await shop.connect(client);
  const random = seeded(1);
  const sources = [orderTraffic, voteTraffic, peopleTraffic, sessionTraffic, rowTraffic].map((traffic) =>
    traffic(random),
  );
  const tick = () => client.send([...sources, shop.traffic].flatMap((next) => next()));
  await (await tick()).wait();

  console.log(`
  Start here     ${web}/
  Seller page    ${web}/sellers/tea-house
  The market     ${web}/market
  Storefront     ${storefront.url}/
  A timeline     ${web}/v1/users/reader-1/timeline
  A cached row   ${web}/v1/rows/1, from ${database.env.ROW_SOURCE}
  Bull Board     ${web}/board
  Command line   REDIS_URL=${redis.url} npx ordertally top tea-house --period 7d

Traffic is flowing. Ctrl-C stops everything and throws the data away.`);
  while (Date.now() < endsAt) await Promise.all([tick(), sleep(TICK_MS)]);
} finally {
  storefront.stop();
  await client.close();
  await fleet.stop();
  await Promise.all([shop.stop(), database.stop(), redis.stop()]);
}
