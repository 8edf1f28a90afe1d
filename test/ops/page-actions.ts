// What a reader does on the seller's or the market's page.
import { readFileSync } from 'node:fs';
import { press } from './browser.js';

export const PHONE = { viewport: { width: 390, height: 664 } };

export const menu = (page, label) => page.getByRole('combobox', { name: label, exact: true });
export const choose = (page, label, option) => menu(page, label).selectOption({ label: option });
export const row = (page, hasText) => page.locator('.list .row', { hasText });

export async function search(page, text) {
  await page.getByRole('searchbox').fill(text);
  await page.keyboard.press('Enter');
}

export async function download(page) {
  await page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), 'utf8') };
}

/** Whether all of an element is in sight without scrolling. */
export const inSight = (locator) =>
  locator.evaluate((node) => {
    const { top, bottom } = node.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });
