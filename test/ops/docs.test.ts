import { expect, test } from 'vitest';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

test("every route's example runs on /docs as it stands, and the key is not printed", async () => {
  const { origin, get, client } = await site(CREDENTIALS, { market: true });
  const page = await open(`${origin}/docs`, { reducedMotion: 'reduce' });
  await page.getByRole('button', { name: 'Authorize' }).click();
  await page.locator('#auth-bearer-value').fill(CREDENTIALS.API_KEY);
  await page.getByRole('button', { name: 'Apply credentials' }).first().click();
  await page.getByRole('button', { name: 'Close' }).first().click();

  const statuses = {};
  for (const [path, operations] of Object.entries((await get('/openapi.json')).json().paths)) {
    for (const [method, { requestBody }] of Object.entries(operations)) {
      const route = `${method.toUpperCase()} ${path}`;
      const form = page.locator(`.opblock-${method}`, { has: page.locator(`[data-path="${path}"]`) });
      await form.locator('.opblock-summary-control').click();
      await form.locator('.try-out__btn').click();
      for (const type of Object.keys(requestBody?.content ?? { none: null })) {
        if (requestBody) await form.getByLabel('Request content type').selectOption(type);
        await form.locator('.execute').click();
        const answer = form.locator('.live-responses-table .response');
        await answer.or(form.locator('.validation-errors')).waitFor();
        const [shown] = (await form.innerText()).split('Response headers');
        // An example may name what this installation lacks, but the route must have understood it.
        expect(shown, `${route} ${type}`).toMatch(/Server response\s+Code\s+Details\s+(2\d\d|404)/);
        expect(shown).not.toMatch(new RegExp(`${CREDENTIALS.API_KEY}|There is no such`));
        statuses[route] = await answer.locator('.response-col_status').innerText();
        await form.locator('.btn-clear').click();
      }
      await form.locator('.opblock-summary-control').click();
      // The later examples read the order that this one has sent.
      if (path === '/v1/events') await expect.poll(() => client.order('123', 'o2')).not.toBeNull();
    }
  }
  expect(statuses).toMatchObject({
    'GET /v1/sellers/{id}/products/{productId}': '200',
    'GET /v1/sellers/{id}/orders/{orderId}': '200',
    'GET /v1/sellers/{id}/stream': '200',
    'PUT /v1/sellers/{id}': '200',
  });
}, 300_000);
