import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { purchase } from '../rankings/events.js';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { useBrowser } from './browser.js';

const open = useBrowser();
const httpCredentials = { username: 'me', password: CREDENTIALS.ADMIN_PASSWORD };

test('a failed job is found, understood and retried on the board', async () => {
  const { origin, store, client } = await site(CREDENTIALS);
  const queue = store.queue('purchase');
  const job = await queue.add('purchase', purchase('o1', { A: -1 }));
  await expect.poll(() => queue.getFailedCount()).toBe(1);

  const page = await open(`${origin}/board`, { httpCredentials });
  await page.getByRole('link', { name: 'purchase' }).first().click();
  const failed = page.getByRole('link', { name: /^failed/i });
  const tabs = page.getByRole('link', { name: /^(latest|active|waiting|failed)/i });
  await failed.waitFor();
  expect((await tabs.allInnerTexts())[1]).toMatch(/^failed/i);
  await failed.click();
  await page.getByText('lines[0].quantity: must be an integer').first().waitFor();

  await job.updateData(purchase('o1', { A: 1 }));
  await page.getByRole('button', { name: 'Retry all' }).click();
  await page.getByRole('button', { name: 'Confirm' }).click();
  await expect.poll(async () => (await client.top('s')).total).toBe(1);
});

test.each([
  ['no credentials', {}],
  ['a saved password', CREDENTIALS],
])("with %s, another site's page can neither post events nor press buttons", async (_, settings) => {
  const { app, origin, store } = await site(settings, { idle: true });
  const other = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<p>'));
  await once(other.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void other.close());
  const page = await open(origin, { httpCredentials });
  await page.goto(`http://127.0.0.1:${other.address().port}`);

  const statuses = [];
  app.server.on('request', (request, response) => {
    if (request.method === 'POST') response.on('finish', () => statuses.push(response.statusCode));
  });
  for (const path of ['/v1/events', '/board/api/queues/purchase/add']) {
    await page.evaluate(
      ([url, body]) =>
        fetch(url, { method: 'POST', mode: 'no-cors', credentials: 'include', body }).catch(String),
      [origin + path, JSON.stringify(purchase('o1', { A: 1 }))],
    );
  }
  await expect.poll(() => statuses).toEqual([403, 403]);
  expect(await store.queue('purchase').getWaitingCount()).toBe(0);
});
