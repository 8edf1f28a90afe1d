import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { liveProcesses } from '../../shared/runtime/process/presence.js';
import { PROCESSES } from '../../workers/index.js';
import { exerciseFleet } from '../operations/exercise.js';
import { testFleet } from '../support/fleet.js';
import { ROOT } from './run.js';

test('foreman runs every process, scaled, and each stops cleanly with it', async () => {
  const fleet = await testFleet();
  const port = await freePort();
  const args = [
    'start',
    '--env',
    '/dev/null',
    '--port',
    `${port}`,
    '--timeout',
    '25',
    '--formation',
    'all=1,purchase=4',
  ];
  const foreman = spawn('foreman', args, { cwd: ROOT, env: { PATH: process.env.PATH, ...fleet.env } });
  const ended = once(foreman, 'close');
  const stop = () => {
    foreman.kill();
    return ended;
  };
  onTestFinished(stop);
  let output = '';
  foreman.stdout.on('data', (chunk) => {
    output += chunk;
  });

  const live = async () => (await liveProcesses(fleet.store)).map(({ name }) => name).sort();
  const expected = [...Object.keys(PROCESSES), 'purchase', 'purchase', 'purchase'].sort();
  await expect.poll(live, { timeout: 90_000 }).toEqual(expected);
  await exerciseFleet(fleet);
  const top = await (await fetch(`http://127.0.0.1:${port}/v1/sellers/s/top`)).json();
  expect(top.items).toMatchObject([{ productId: 'A', units: 2 }]);

  await stop();
  expect(output.match(/"msg":"stopped"/g), output).toHaveLength(expected.length);
  expect(await live()).toEqual([]);
});
