import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { purchase } from '../rankings/events.js';
import { CREDENTIALS, fragileSite, site } from '../workers/web/site.js';
import { daysAgo, press, texts, useBrowser } from './browser.js';

const open = useBrowser();
const httpCredentials = { username: 'me', password: CREDENTIALS.ADMIN_PASSWORD };

const alerts = (page) => texts(page, '.failure');
const undated = (orderId, quantity) => purchase(orderId, { A: quantity }, { occurredAt: undefined });

async function chooseFromMenu(page, name) {
  await page.locator('main [aria-haspopup=menu]').first().click();
  await page.getByRole('menuitem', { name }).click();
}

async function confirm(page, action) {
  await action;
  await press(page, 'Confirm');
}

/** A waiting job's buttons have no names: duplicate, edit, remove. */
const jobButton = (page, place) => page.locator('[class^=jobActions] button').nth(place).click();

async function submit(page, data) {
  await page.locator('[role=dialog] .cm-content').first().fill(JSON.stringify(data));
  // The form has the text once the editor has checked it.
  await expect.poll(() => page.locator('[name=jobData]').inputValue()).toBe(JSON.stringify(data));
  await page.locator('[role=dialog] [type=submit]').click();
}

/** Ends TLS as a production proxy does: it names the upstream as `Host`, and answers 502 when that is gone. */
async function tlsProxy(upstream) {
  const { private: key, cert } = await generate([{ name: 'commonName', value: '127.0.0.1' }]);
  const server = createTlsServer({ key, cert }, (incoming, response) => {
    const { host, ...headers } = incoming.headers;
    const forwarded = {
      'x-forwarded-host': host,
      'x-forwarded-proto': 'https',
      'x-forwarded-for': '127.0.0.1',
    };
    const options = { method: incoming.method, headers: { ...headers, ...forwarded }, agent: false };
    const outgoing = request(upstream() + incoming.url, options, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(outgoing).on('error', () => response.writeHead(502).end('Bad Gateway'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `https://127.0.0.1:${server.address().port}`;
}

test('behind a TLS proxy, the operator signs in, pauses and retries', async () => {
  const PUBLIC_URL = await tlsProxy(() => origin);
  const { app, origin, store, client, link } = await site({ ...CREDENTIALS, PUBLIC_URL });
  const queue = store.queue('purchase');
  const job = await queue.add('purchase', { ...purchase('o1', { A: -1 }), apiKey: 'very', api_key: 'very' });
  await expect.poll(() => queue.getFailedCount()).toBe(1);

  const wrong = { ...httpCredentials, password: 'wrong' };
  const refused = await open(PUBLIC_URL, { ignoreHTTPSErrors: true, httpCredentials: wrong });
  await refused.getByText('This page is private').waitFor();
  const page = await open(PUBLIC_URL, { ignoreHTTPSErrors: true, httpCredentials });
  await page.getByRole('link', { name: 'Queues' }).click();
  await page.getByRole('link', { name: 'purchase' }).first().click();
  const failed = page.getByRole('link', { name: /^failed/i });
  const tabs = page.getByRole('link', { name: /^(latest|active|waiting|failed)/i });
  await page.waitForURL('**/queue/purchase*');
  await expect.poll(async () => (await tabs.allInnerTexts())[1]).toMatch(/^failed/i);
  await failed.click();
  await page.getByText('lines[0].quantity: must be an integer').first().waitFor();
  await page.getByText('Data', { exact: true }).click();
  await page.getByText('api_key').waitFor();
  expect(await page.locator('main').innerText()).toMatch(/apiKey:"\[hidden]",\s+api_key:"\[hidden]"/);

  await job.updateData(purchase('o1', { A: 1 }));
  await confirm(page, chooseFromMenu(page, 'Pause'));
  await expect.poll(() => queue.isPaused()).toBe(true);
  await confirm(page, press(page, 'Retry all'));
  await expect.poll(() => queue.getWaitingCount()).toBe(1);
  await page.goto(`${PUBLIC_URL}/board`);
  await page.getByRole('link', { name: /^paused/i }).click();
  await texts(page, 'main li [class^=titleGroup]').toEqual(['purchase']);
  await page.goto(`${PUBLIC_URL}/board/queue/purchase?status=paused`);
  await page.getByText('"o1"').waitFor();
  await confirm(page, chooseFromMenu(page, 'Resume'));
  await expect.poll(async () => (await client.top('s')).total).toBe(1);

  const seller = await open((await link('s')).url, { ignoreHTTPSErrors: true });
  await seller.getByText('A', { exact: true }).first().waitFor();
  await seller.close();

  app.server.close().closeAllConnections();
  await confirm(page, chooseFromMenu(page, 'Pause'));
  await alerts(page).toEqual([expect.stringMatching(/may not have been done.+answered 502.+out of date/)]);
});

test('a job added after a duplicate counts today, and a refused edit keeps its text and says why', async () => {
  const { origin, store, client, work } = await site({}, { idle: true });
  const queue = store.queue('purchase');
  const period = [0, -1].map((days) => daysAgo(days).occurredAt.slice(0, 10)).join('..');
  const opts = { timestamp: Date.now() - 3 * 86_400_000, deduplication: { id: 'o1' } };
  const { id } = await queue.add('purchase', undated('o1', 100), opts);
  const page = await open(`${origin}/board/queue/purchase?status=waiting`);
  const dialog = page.getByRole('dialog');
  await jobButton(page, 0);
  await dialog.getByRole('button', { name: 'Duplicate' }).waitFor();
  await submit(page, undated('o1', 100));
  await dialog.waitFor({ state: 'hidden' });
  await chooseFromMenu(page, 'Add job');
  await submit(page, { ...undated('o2', 1), sellerId: 'new' });
  await dialog.waitFor({ state: 'hidden' });

  await page.goto(`${origin}/board/queue/purchase/${id}`);
  await jobButton(page, 1);
  await submit(page, { ...undated('o1', 1), token: '[hidden]' });
  await alerts(page).toEqual([expect.stringContaining('write the real value')]);
  expect(await dialog.innerText()).toContain('"token":"[hidden]"');

  work(purchaseJobs);
  await expect.poll(async () => (await client.top('new', { period })).total).toBe(1);
  await submit(page, undated('o1', 1));
  await alerts(page).toEqual([expect.stringContaining('A worker has')]);
  await page.setViewportSize({ width: 375, height: 740 });
  expect((await queue.getJob(id)).data).toEqual(undated('o1', 100));
  expect((await client.top('s')).items[0].units).toBe(100);
});

test('Bull Board pauses on a full Redis, and says so when Redis or the server is away', async () => {
  const { app, origin, store, redis, server } = await fragileSite();
  const queue = store.queue('purchase');
  await queue.add('purchase', purchase('o1', { A: 1 }));
  const page = await open(`${origin}/board/queue/purchase`);
  await redis.config('SET', 'maxmemory', '1');
  await confirm(page, chooseFromMenu(page, 'Pause'));
  await expect.poll(() => queue.isPaused()).toBe(true);

  await server.kill();
  await page.reload();
  await alerts(page).toEqual([expect.stringMatching(/^Redis at .+ is unavailable/)]);
  expect(await page.locator('body').innerText()).not.toMatch(/not found/i);
  await server.restart();
  await page.getByRole('link', { name: /^failed/i }).waitFor();
  await alerts(page).toEqual([]);

  app.server.close().closeAllConnections();
  await confirm(page, chooseFromMenu(page, /Pause|Resume/));
  await alerts(page).toEqual([expect.stringMatching(/may not have been done.+does not answer/)]);
  await page.setViewportSize({ width: 375, height: 740 });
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
