// The whole fleet on a throwaway Redis and PostgreSQL, with generated traffic, until Ctrl-C.
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../cli/local/redis-server.js';
import { createClient } from '../shared/client/index.js';
import { spawnCli } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { DEMO_SELLERS, orderTraffic } from './orders.js';
import { peopleTraffic } from './people.js';
import { rowTraffic, startDemoDatabase } from './rows.js';
import { sessionTraffic } from './sessions.js';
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

console.log('Starting Redis, PostgreSQL and the fleet…');
const redis = await spawnRedis();
const database = await startDemoDatabase();
const port = await freePort(Number(process.env.PORT || 3000));
const env = {
  REDIS_URL: redis.url,
  PORT: `${port}`,
  LOG_LEVEL: 'warn',
  LOG_FORMAT: 'pretty',
  ...database.env,
};
// Detached, so that Ctrl-C reaches this process alone and things stop in order.
const fleet = spawnCli(['up'], env, { detached: true });
fleet.child.stdout.pipe(process.stdout);
const client = createClient({ redisUrl: redis.url });

try {
  await fleet.printed(/The fleet is up/);
  const random = seeded(1);
  const sources = [orderTraffic, voteTraffic, peopleTraffic, sessionTraffic, rowTraffic].map((traffic) =>
    traffic(random),
  );
  const tick = () => client.send(sources.flatMap((next) => next()));
  await (await tick()).wait();

  const web = `http://127.0.0.1:${port}`;
  console.log(`
  Start here     ${web}/
${DEMO_SELLERS.map((seller) => `  Seller page    ${web}/sellers/${seller}`).join('\n')}
  A timeline     ${web}/v1/users/reader-1/timeline
  Bull Board     ${web}/board
  Command line   REDIS_URL=${redis.url} npx ordertally top ${DEMO_SELLERS[0]} --period 7d

Traffic is flowing. Ctrl-C stops everything and throws the data away.`);
  while (Date.now() < endsAt) await Promise.all([tick(), sleep(TICK_MS)]);
} finally {
  await client.close();
  await fleet.stop();
  await Promise.all([database.stop(), redis.stop()]);
}
