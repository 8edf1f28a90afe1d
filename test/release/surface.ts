import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freePort } from '../../cli/local/redis-server.js';
import { MAIN, runCli, spawnNode } from '../support/processes.js';

/** Every released setting that is still read, each away from its default. */
export const SETTINGS = {
  REDIS_URL: 'rediss://127.0.0.1:6379',
  REDIS_CLUSTER: 'true',
  REDIS_REPLICAS: '1',
  REDIS_CA_FILE: 'LICENSE',
  REDIS_CERT_FILE: 'LICENSE',
  REDIS_KEY_FILE: 'LICENSE',
  KEY_PREFIX: 'shop:',
  HASH_TAGS: 'true',
  TIME_ZONE: 'Asia/Tokyo',
  CURRENCY: 'eur',
  VERIFY_PER_DAY: '3',
  SHOP_POLL: '1m',
  SHOP_REREAD: '2h',
  SHOP_TIMEOUT: '9s',
  BULK_JOBS: 'false',
  PUBLIC_MARKET: 'true',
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

/** Settings as JSON, without the two that RETENTION replaces, and with a file's content as true. */
export const comparable = ({ ORDER_RETENTION, BOARD_RETENTION, ...config }) =>
  Object.fromEntries(Object.entries(config).map(([name, value]) => [name, Buffer.isBuffer(value) || value]));

/** Routes that the OpenAPI document leaves out. */
const UNLISTED = ['/', '/sellers/1', '/board', '/docs', '/openapi.json', '/events.schema.json'];

const methodsOf = (name, object) =>
  Object.getOwnPropertyNames(Object.getPrototypeOf(object))
    .filter((method) => method !== 'constructor')
    .map((method) => `method ${name}.${method}`);

async function library(folder, env) {
  const exported = await import(pathToFileURL(join(folder, 'dist/shared/client/index.js')).href);
  const client = exported.createClient({ redisUrl: env.REDIS_URL, keyPrefix: env.KEY_PREFIX });
  const receipt = await client.send([]);
  await client.close();
  return [
    ...Object.keys(exported).map((name) => `export ${name}`),
    ...methodsOf('client', client),
    ...Object.entries(client).flatMap(([group, calls]) => methodsOf(`client.${group}`, calls)),
    ...methodsOf('receipt', receipt),
  ];
}

async function commands(main, isWanted, path = []) {
  const args = [...path, '--help'];
  const { stdout } = await (main === MAIN ? runCli(args) : spawnNode([main, ...args]).ended);
  const name = ['ordertally', ...path].join(' ');
  const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => `flag ${name} ${flag}`);
  const found = [`command ${name}`, ...flags];
  const listed = stdout.split(/^Commands:$/m)[1]?.split('\n\n')[0] ?? '';
  for (const [, child] of listed.matchAll(/^ {2}(?!help\b)([a-z-]+)/gm)) {
    if (isWanted(`command ${name} ${child}`))
      found.push(...(await commands(main, isWanted, [...path, child])));
  }
  return found;
}

async function routes(main, env) {
  const port = await freePort();
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  const web = spawnNode([main, 'work', 'web'], { ...env, PORT: `${port}` });
  try {
    await web.printed(/"msg":"started"/);
    const found = [];
    for (const path of UNLISTED) if ((await get(path)).ok) found.push(`route GET ${path}`);
    for (const [path, operations] of Object.entries((await (await get('/openapi.json')).json()).paths)) {
      for (const [method, { parameters = [] }] of Object.entries(operations)) {
        const route = `${method.toUpperCase()} ${path}`;
        const queries = parameters.filter((parameter) => parameter.in === 'query');
        found.push(`route ${route}`, ...queries.map(({ name }) => `parameter ${route}?${name}`));
      }
    }
    return found;
  } finally {
    await web.stop('SIGKILL');
  }
}

/** What a built folder offers its users, one thing a line, found by running it. */
export async function surfaceOf(folder: string, redisUrl: string, isWanted = (_command: string) => true) {
  const main = join(folder, 'dist/cli/main.js');
  const env = { REDIS_URL: redisUrl, KEY_PREFIX: `t${randomUUID().slice(0, 8)}:` };
  return (await Promise.all([library(folder, env), commands(main, isWanted), routes(main, env)]))
    .flat()
    .sort();
}
