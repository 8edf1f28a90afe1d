import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import which from 'which';

const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

/**
 * Starts Chromium for a test file, and gives a function that opens an address in a fresh profile. A test fails
 * if its page throws, opens a dialog, breaks its content policy or asks another host for anything.
 * The options are Playwright's, and `prepare`, which gets the page before it loads.
 */
export function useBrowser() {
  let browser = null;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: await which('chromium'), args: FLAGS });
  });
  afterAll(() => browser?.close());

  return async function open(url, { prepare = null, ...options } = {}) {
    const context = await browser.newContext({ locale: 'en-GB', ...options });
    const page = await context.newPage();
    const [faults, requests] = [[], []];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => {
      faults.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    page.on('console', (entry) => /Content.Security.Policy/i.test(entry.text()) && faults.push(entry.text()));
    page.on('request', (request) => {
      requests.push(request);
      if (!/^(blob:)?https?:\/\/127\.0\.0\.1:|^data:/.test(request.url())) faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await prepare?.(page);
    await page.goto(url);
    return Object.assign(page, { requested: requests });
  };
}

export const daysAgo = (days) => ({ occurredAt: new Date(Date.now() - days * 86_400_000).toISOString() });
export const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents());
export const names = (page) => texts(page, '.row .name');
export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const focused = (locator) =>
  expect.poll(() => locator.evaluate((node) => node === document.activeElement));

/** What axe-core finds wrong with the page as it stands. */
export async function violations(page) {
  await page.evaluate(axe.source);
  const found = await page.evaluate(async () => (await globalThis.axe.run()).violations);
  return found.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

/** Checks the page as it stands, wide and on a phone, light and dark. */
export async function checkLooks(page) {
  await page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  for (const width of [1280, 340]) {
    await page.setViewportSize({ width, height: 800 });
    await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      expect(await violations(page), `${width} px, ${colorScheme}`).toEqual([]);
    }
  }
}

/** A way to `origin` that can stop passing bytes without closing. Connections that it has stalled stay so. */
export async function stallingNetwork(origin) {
  const sockets = new Set();
  let stalled = false;
  const server = createServer((browser) => {
    sockets.add(browser.on('error', () => {}));
    if (stalled) return;
    const web = connect(Number(new URL(origin).port), '127.0.0.1');
    sockets.add(web.on('error', () => {}));
    browser.pipe(web).pipe(browser);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    stall() {
      stalled = true;
      for (const socket of sockets) socket.unpipe();
    },
    mend() {
      stalled = false;
    },
  };
}
