import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { testFleet } from '../../support/fleet.js';
import { spawnWorker } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { fill, isDeclared, startInProcess, undeclared } from './site.js';

test('every key of a working fleet is exported or declared derived', async () => {
  const fleet = await testFleet();
  // One is a process of its own, for the keys that every process keeps.
  const scheduler = await spawnWorker('scheduler', fleet.env);
  onTestFinished(() => scheduler.stop('SIGKILL'));
  await Promise.all([fleet.rollup(), startInProcess('shop', fleet.context)]);
  await fill(fleet);
  await until(() => fleet.client.market.top().catch(() => false));
  await fleet.redis.set(`${fleet.prefix}seller:rank:shop:novelty`, 1);
  expect(await undeclared(fleet)).toEqual(['seller:rank:shop:novelty']);
});

test('and every key of bookkeeping that the source names', () => {
  const shared = fileURLToPath(new URL('../../../shared/', import.meta.url));
  const names = readdirSync(shared, { recursive: true })
    .filter((path) => path.endsWith('.ts') && !path.startsWith('migrations'))
    .flatMap((path) => [...readFileSync(shared + path, 'utf8').matchAll(/\.internal\(['`]([^'`]+)/g)])
    .map(([, name]) => `ordertally:${name}`);
  expect(names).toContain('ordertally:sellers');
  expect(names.filter((name) => !isDeclared(name))).toEqual([]);
});
