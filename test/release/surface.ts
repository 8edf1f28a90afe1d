import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freePort } from '../../cli/local/redis-server.js';
import { spawnNode } from '../support/processes.js';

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
  const { stdout } = await spawnNode([main, ...path, '--help']).ended;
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
