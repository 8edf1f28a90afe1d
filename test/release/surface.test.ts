import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { ROOT, run, scratchFolder } from '../ops/run.js';
import { importReleased } from '../support/released.js';
import { fixtureLines } from './fixture.js';
import { surfaceOf } from './surface.js';

const TYPES = `Article ArticlePage ArticleQuery Change Client ClientOptions CountedOrder Direction Event Id Issue
  NewArticle PopularItems PopularQuery ProductQuery ProductStanding RankedProduct Ranking Receipt RowCalls Seller
  Session SessionCalls SubscribeOptions TopQuery Unsubscribe Visitors VisitorsQuery VoteCalls WaitResult`;

/** Every released setting, each away from its default. */
const SETTINGS = {
  REDIS_URL: 'rediss://127.0.0.1:6379',
  REDIS_CLUSTER: 'true',
  REDIS_REPLICAS: '1',
  REDIS_CA_FILE: join(ROOT, 'LICENSE'),
  REDIS_CERT_FILE: join(ROOT, 'LICENSE'),
  REDIS_KEY_FILE: join(ROOT, 'LICENSE'),
  KEY_PREFIX: 'shop:',
  HASH_TAGS: 'true',
  TIME_ZONE: 'Asia/Tokyo',
  ORDER_RETENTION: '10d',
  BOARD_RETENTION: '20d',
  SESSION_IDLE: '2h',
  SESSION_LIMIT: '9',
  ROW_SOURCE: 'postgres://127.0.0.1/shop',
  ROW_TABLE: 'stock',
  ROW_KEY: 'sku',
  ROW_TIMEOUT: '2s',
  ROW_CONCURRENCY: '3',
  CONCURRENCY: '4',
  JOB_ATTEMPTS: '2',
  JOB_TIMEOUT: '10s',
  FAILED_RETENTION: '3d',
  STUCK_AFTER: '2m',
  HEALTH_PORT: '4001',
  HOST: '::1',
  PORT: '4000',
  PUBLIC_URL: 'https://shop.example',
  API_KEY: 'write-key',
  READ_API_KEY: 'read-key',
  ADMIN_PASSWORD: 'password',
  LINK_SECRET: 'a secret that is long enough to sign links with',
  CURRENCY_DECIMALS: '0',
  LOG_LEVEL: 'warn',
  LOG_FORMAT: 'pretty',
};

test('no released export, method, route, parameter, command or flag has gone', async () => {
  const released = fixtureLines('surface.txt');
  const offered = new Set(
    await surfaceOf(ROOT, inject('standalone'), (command) => released.includes(command)),
  );
  expect(released.filter((line) => !offered.has(line))).toEqual([]);
});

test('the entry points stay where they are, with every released type', async () => {
  expect(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))).toMatchObject({
    bin: { ordertally: 'dist/cli/main.js' },
    exports: { '.': { default: './dist/shared/client/index.js' }, './package.json': './package.json' },
  });
  const program = join(scratchFolder(), 'types.mts');
  const entry = JSON.stringify(join(ROOT, 'dist/shared/client/index.js'));
  writeFileSync(program, `export type { ${TYPES.split(/\s+/)} } from ${entry};`);
  const flags = '--ignoreConfig --noEmit --skipLibCheck --module nodenext'.split(' ');
  expect(await run(join(ROOT, 'node_modules/.bin/tsc'), [...flags, program])).toBe('');
});

test('every released setting is read as the release read it, and has the same default', async () => {
  const released = await importReleased('shared/runtime/config.js');
  expect(Object.keys(released.loadConfig(SETTINGS)).sort()).toEqual(Object.keys(SETTINGS).sort());
  for (const settings of [SETTINGS, { REDIS_URL: 'redis://127.0.0.1:6379' }]) {
    expect(loadConfig(settings)).toMatchObject(released.loadConfig(settings));
  }
});
