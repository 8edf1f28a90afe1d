import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { spawnNode } from '../support/processes.js';

test('the demo shows every queue working in Bull Board, feeds a storefront, and stops on Ctrl-C', async () => {
  const demo = spawnNode(['--import', 'tsx', 'demo/main.ts'], {
    ...process.env,
    PORT: `${await freePort()}`,
  });
  onTestFinished(() => demo.stop());
  const [, board] = await demo.printed(/Bull Board +(\S+)/, 240_000);

  const working = async () => {
    const { queues } = await (await fetch(`${board}/api/queues`)).json();
    return queues
      .filter(({ counts }) => counts.completed > 0 && counts.failed === 0)
      .map(({ name }) => name)
      .sort();
  };
  await expect.poll(working, { interval: 500, timeout: 90_000 }).toEqual(QUEUE_NAMES.toSorted());

  const [, storefront] = await demo.printed(/Storefront +(\S+)/);
  const [, lists] = /src="(\S+)\/top\.js"/.exec(await (await fetch(storefront)).text());
  for (const list of [
    'sellers/tea-house/top?category=green+tea&by=orders',
    'sellers/tea-house/movers?period=24h',
    'sellers/tea-house/products/sku-104/together',
    'market/top?category=gifts&where=country:FR',
  ]) {
    const first = async () => (await (await fetch(`${lists}/${list}`)).json()).items?.[0];
    await expect
      .poll(first, { interval: 500 })
      .toMatchObject({ rank: expect.any(Number), url: expect.stringContaining(storefront) });
  }
  expect((await demo.stop('SIGINT')).status).toBe(0);
}, 400_000);
