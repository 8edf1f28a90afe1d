import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { ROOT, run, scratchFolder } from '../ops/run.js';
import { fixtureLines } from './fixture.js';
import { comparable, SETTINGS, surfaceOf } from './surface.js';

const TYPES = `Article ArticlePage ArticleQuery Change Client ClientOptions CountedOrder Direction Event Id Issue
  NewArticle PopularItems PopularQuery ProductQuery ProductStanding RankedProduct Ranking Receipt RowCalls Seller
  Session SessionCalls SubscribeOptions TopQuery Unsubscribe Visitors VisitorsQuery VoteCalls WaitResult`;

test('no released export, method, route, parameter, command or flag has gone', async () => {
  const released = fixtureLines('71ef297', 'surface.txt');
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

test('every released setting is read as the release read it, and has the same default', () => {
  const [defaults, stated] = fixtureLines('71ef297', 'settings.ndjson').map((line) => JSON.parse(line));
  expect(comparable(loadConfig({ REDIS_URL: defaults.REDIS_URL }))).toMatchObject(defaults);
  expect(comparable(loadConfig(SETTINGS))).toMatchObject(stated);
});
