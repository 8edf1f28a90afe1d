import { expect, test } from 'vitest';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

/** One of each kind of form. test/workers/web/openapi.test.ts sends the examples of all routes, without a browser. */
const FORMS = [
  ['post', '/v1/events'],
  ['get', '/v1/sellers/{id}/top'],
  ['get', '/v1/sellers/{id}/ranks'],
  ['get', '/v1/sellers/{id}/stream'],
  ['put', '/v1/sellers/{id}/shop'],
  ['post', '/v1/articles'],
];

test('examples run on /docs as they stand, and no secret is shown', async () => {
  const { origin, get, client } = await site({ ...CREDENTIALS, SECRET_KEY: 'k'.repeat(64) });
  const page = await open(`${origin}/docs`, { reducedMotion: 'reduce' });
  await page.getByRole('button', { name: 'Authorize' }).click();
  await page.locator('#auth-bearer-value').fill(CREDENTIALS.API_KEY);
  expect(await page.locator('#auth-bearer-value').getAttribute('type')).toBe('password');
  await page.getByRole('button', { name: 'Apply credentials' }).first().click();
  await page.getByRole('button', { name: 'Close' }).first().click();

  const { paths } = (await get('/openapi.json')).json();
  for (const [method, path] of FORMS) {
    const { requestBody } = paths[path][method];
    const form = page.locator(`.opblock-${method}`, { has: page.locator(`[data-path="${path}"]`) });
    await form.locator('.opblock-summary-control').click();
    await form.locator('.try-out__btn').click();
    for (const type of Object.keys(requestBody?.content ?? { none: null })) {
      if (requestBody) await form.getByLabel('Request content type').selectOption(type);
      await form.locator('.execute').click();
      await form.locator('.live-responses-table .response, .validation-errors').waitFor();
      expect(await form.innerText(), `${path} ${type}`).toMatch(/Server response\s+Code\s+Details\s+2\d\d/);
      expect(await form.locator('.curl').innerText()).not.toMatch(/write-key|webhooks-page|"string"/);
      await form.locator('.btn-clear').click();
    }
    await form.locator('.opblock-summary-control').click();
    // The later examples need the seller that this one has made.
    await expect.poll(() => client.order('123', 'o2')).not.toBeNull();
  }
}, 300_000);

test('on a phone, with a password outside ASCII, a body is sent whole and printed without its secrets', async () => {
  const ADMIN_PASSWORD = 'pass:wörd-密码';
  const { origin, store } = await site({ ...CREDENTIALS, ADMIN_PASSWORD }, { idle: true });
  const phone = { viewport: { width: 360, height: 740 }, isMobile: true, reducedMotion: 'reduce' };
  const page = await open(`${origin}/docs`, phone);
  expect(await page.getByRole('link', { name: 'Start page' }).getAttribute('href')).toBe('/');
  await page.getByRole('button', { name: 'Authorize' }).waitFor();
  await page.getByRole('button', { name: 'Authorize' }).click();
  await page.locator('[name=username]').fill('Zoë');
  await page.locator('[name=password]').fill(ADMIN_PASSWORD);
  await page.getByRole('button', { name: 'Apply credentials' }).last().click();
  await page.getByRole('button', { name: 'Close' }).first().click();

  const form = page.locator('.opblock-post', { has: page.locator('[data-path="/v1/events"]') });
  await form.locator('.opblock-summary-control').click();
  await form.locator('.try-out__btn').click();
  const event = { type: 'session.touch', token: 'very"secret', item: 'tea' };
  await form.locator('textarea').fill(JSON.stringify({ ...event, keySecret: 'very', api_key: 'very' }));
  await form.locator('.execute').click();
  expect(await form.locator('.live-responses-table .response .response-col_status').innerText()).toBe('202');
  const curl = await form.locator('.curl').innerText();
  expect(curl).toContain('"token":"<SECRET>","item":"tea"');
  expect(curl).not.toContain('very');
  const [job] = await store.queue('session').getWaiting();
  expect([job.data].flat()).toMatchObject([event]);
  expect(await page.evaluate(() => [innerWidth, document.documentElement.scrollWidth])).toEqual([360, 360]);
});
