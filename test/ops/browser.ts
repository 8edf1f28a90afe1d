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
 */
export function useBrowser() {
  let browser = null;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: await which('chromium'), args: FLAGS });
  });
  afterAll(() => browser?.close());

  return async function open(url, options = {}) {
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
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:|^data:/.test(request.url())) faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return Object.assign(page, { requested: requests });
  };
}
