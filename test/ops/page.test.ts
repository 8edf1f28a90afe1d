import { expect, test } from 'vitest';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { delist, purchase } from '../rankings/events.js';
import { CREDENTIALS, fragileSite, site } from '../workers/web/site.js';
import { daysAgo, focused, names, press, stallingNetwork, texts, useBrowser } from './browser.js';
import { choose, download, menu, row } from './page-actions.js';

const open = useBrowser();
const period = (page) => expect.poll(() => menu(page, 'Period').inputValue());
const asked = (page, text) => page.requested.filter((request) => request.url().includes(text));
const linkOn = (origin, { url }) => url.replace(/^http:\/\/[^/]+/, origin);

test('a purchase moves a product up without a reload', async () => {
  const { origin, apply } = await site({}, { market: true });
  await apply([purchase('o0', { A: 9, B: 1 }, daysAgo(40)), purchase('o1', { A: 5, B: 3 }, daysAgo(1))]);
  const page = await open(`${origin}/sellers/s`);
  await names(page).toEqual(['A', 'B']);
  await page.getByText('Live', { exact: true }).waitFor();

  await apply(purchase('o2', { B: 4, C: 1 }, daysAgo(0)));
  await names(page).toEqual(['B', 'A', 'C']);
  expect(await page.locator('.move').allTextContents()).toEqual(['▲ 1', '▼ 1', 'new']);
  await page.getByText('2 units ahead of A').waitFor();
  expect(page.requested.filter((request) => request.isNavigationRequest())).toHaveLength(1);
});

test('markup and formulas stay text in the page and in the CSV', async () => {
  const { origin, apply } = await site({}, { market: true });
  const markup = '<img src=x onerror=alert(1)>';
  const lines = [
    { productId: 'a/%b', quantity: 2, amount: 123456, name: markup },
    { productId: 'c', quantity: 1, name: '=1+1' },
  ];
  await apply(purchase('o1', {}, { lines, sellerId: markup }));
  const page = await open(`${origin}/sellers/${encodeURIComponent(markup)}`);
  await names(page).toEqual([markup, '=1+1']);
  await page.getByRole('heading', { name: markup }).waitFor();
  expect(await page.locator('img[src=x]').count()).toBe(0);
  expect(await page.locator('.row .figures small').first().textContent()).toBe('1,234.56');

  expect((await download(page)).text).toBe(
    `\uFEFFrank,productId,name,units,revenue\n1,a/%b,${markup},2,1234.56\n2,c,'=1+1,1,0.00\n`,
  );
});

test('old sales open on all time; choices go into the address and back undoes them', async () => {
  const { origin, apply } = await site({}, { market: true });
  const june = { occurredAt: '2024-06-10T12:00:00Z' };
  await apply([purchase('o1', { A: [5, 100], B: [1, 900] }), purchase('o2', { C: [2, 500] }, june)]);
  const page = await open(`${origin}/sellers/s`);
  await names(page).toEqual(['A', 'C', 'B']);
  await page.locator('.panel').getByText('Best day: 1 Jul 2024').waitFor();
  await press(page, 'Revenue');
  await names(page).toEqual(['B', 'C', 'A']);

  await choose(page, 'Period', 'Dates…');
  expect(await page.getByLabel('To', { exact: true }).inputValue()).toBe('2024-07-01');
  await page.getByLabel('From').fill('2024-06-20');
  await press(page, 'Show');
  await page.locator('.row', { hasText: 'A' }).click();
  expect(new URL(page.url()).search).toBe('?by=revenue&period=2024-06-20..2024-07-01&product=A');
  await page.reload();
  await names(page).toEqual(['B', 'A']);
  await page.getByText('8.00 behind B').waitFor();

  await choose(page, 'Period', 'Today');
  await page.getByText('No revenue in this period').waitFor();
  await page.goBack();
  await names(page).toEqual(['B', 'A']);
});

test("a link opens its own seller's page only, and its token is in no URL or Referer", async () => {
  const { origin, apply, link } = await site(CREDENTIALS, { market: true });
  await apply([purchase('o1', { A: 1 }), purchase('o1', { Theirs: 1 }, { sellerId: 't' })]);
  const made = await link('s');
  const page = await open(linkOn(origin, made));
  await names(page).toEqual(['A']);
  await choose(page, 'Period', 'All time');
  await page.reload();
  await apply(purchase('o2', { B: 2 }));
  await names(page).toEqual(['B', 'A']);
  for (const request of page.requested)
    expect(request.url().split('#')[0] + request.headers().referer).not.toContain(made.token);

  await page.goto(`${origin}/sellers/t#token=${made.token}`);
  await page.getByText('A link only reads the seller that it was made for').waitFor();
  expect(await page.content()).not.toContain('Theirs');
});

test('an open page empties when its link expires', async () => {
  const { origin, apply, link } = await site(CREDENTIALS, { market: true });
  await apply(purchase('o1', { A: 1 }));
  const page = await open(linkOn(origin, await link('s', '3s')));
  await page.getByText('The link has expired').waitFor();
  await names(page).toEqual([]);
});

test("the operator's password leads from / to a seller and the API docs", async () => {
  const { origin, apply } = await site(CREDENTIALS, { market: true });
  await apply(purchase('o1', { A: 1 }));
  const page = await open(origin, {
    httpCredentials: { username: 'me', password: CREDENTIALS.ADMIN_PASSWORD },
  });
  await page.getByRole('link', { name: 's', exact: true }).click();
  await names(page).toEqual(['A']);
  await page.getByRole('link', { name: 'ordertally' }).click();
  await page.getByRole('link', { name: 'API' }).click();
  await page.waitForURL(/\/docs/, { waitUntil: 'commit' });
});

test('on a phone nothing overflows, and a product opens as a sheet', async () => {
  const { origin, apply } = await site({}, { market: true });
  const lines = [{ productId: 'A', quantity: 1e7, amount: 1e12, name: 'W'.repeat(200) }];
  await apply(purchase('o1', {}, { lines }));
  const page = await open(`${origin}/sellers/s?period=2024`, { viewport: { width: 340, height: 640 } });
  await page.locator('.row').click();
  await page.locator('.panel .chart canvas').waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
  await press(page, 'Close');
  await page.locator('.panel .chart canvas').waitFor({ state: 'hidden' });
});

test('the page says when Redis is away, and recovers by itself', async () => {
  const { origin, server } = await fragileSite();
  await server.kill();
  const page = await open(`${origin}/sellers/s`);
  await page.getByText('The figures are out of reach').waitFor();
  await server.restart();
  await page.getByText('No sales yet').waitFor();
  await page.getByText('Live', { exact: true }).waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a connection that goes silent is not called live, and the page catches up after it', async () => {
  const { origin, apply } = await site({}, { market: true });
  const network = await stallingNetwork(origin);
  await apply(purchase('o1', { A: 1 }));
  const page = await open(`${network.origin}/sellers/s`, { prepare: ({ clock }) => clock.install() });
  const status = page.locator('.live');
  await page.locator('.panel .chart').waitFor();
  await expect.poll(() => status.textContent()).toBe('Live');

  network.stall();
  await apply(purchase('o2', { B: 2 }));
  await page.clock.fastForward(13_000);
  await expect.poll(() => status.textContent()).toBe('Connecting…');
  expect(await page.getByRole('alert').textContent()).toMatch('may be out of date');
  await names(page).toEqual(['A']);

  network.mend();
  // The browser finds out about its other dead connections one by one.
  const later = async () => {
    if ((await status.textContent()) !== 'Live') await page.clock.fastForward(3000);
    return status.textContent();
  };
  await expect.poll(later, { interval: 500 }).toBe('Live');
  expect(await page.locator('.row .name').allTextContents()).toEqual(['B', 'A']);
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a busy server is asked again quietly, and a read that nobody needs is dropped', async () => {
  const { origin, apply } = await site({}, { market: true });
  await apply(purchase('o1', { A: 1 }, daysAgo(1)));
  const page = await open(`${origin}/sellers/s?period=all`, { prepare: ({ clock }) => clock.install() });
  await page.locator('.panel .chart').waitFor();
  const busy = { status: 429, headers: { 'retry-after': '1' }, json: { message: 'Busy' } };
  await page.route(/period=7d/, (route) => route.fulfill(busy), { times: 2 });
  await choose(page, 'Period', '7 days');
  await expect.poll(() => asked(page, 'period=7d').length).toBeGreaterThanOrEqual(2);
  expect(await page.getByRole('alert').count()).toBe(0);
  await names(page).toEqual(['A']);
  await page.getByText('Arrows compare with').waitFor();

  await page.route(/period=(30d|month)/, () => {});
  await Promise.all([page.waitForRequest(/period=30d/), choose(page, 'Period', '30 days')]);
  await Promise.all([page.waitForRequest(/period=month/), choose(page, 'Period', 'This month')]);
  await expect.poll(() => asked(page, 'period=30d')[0].failure()?.errorText).toMatch('ABORTED');
  await page.clock.fastForward(21_000);
  await page.getByText('The figures are out of reach').waitFor();
  expect(asked(page, 'period=month')[0].failure().errorText).toMatch('ABORTED');
});

test('at 390 px variants can be told apart, and the keyboard reaches the panel and each day', async () => {
  const { origin, apply } = await site({}, { market: true });
  const shirt = 'Organic cotton long-sleeved Oxford shirt, sky blue';
  const lines = ['S', 'M', 'L', 'XL'].map((size, index) => ({
    productId: `shirt-${size}`,
    quantity: 9 - index,
    name: index < 2 ? shirt : `${shirt}, ${size}`,
  }));
  await apply([
    purchase('o1', {}, { lines }),
    purchase('o2', { 'shirt-S': 2 }, { occurredAt: '2024-07-02T12:00:00Z' }),
  ]);
  const page = await open(`${origin}/sellers/s?period=2024-07`, { viewport: { width: 390, height: 800 } });
  const [first, panel] = [page.locator('.row').first(), page.getByRole('complementary')];
  await first.waitFor();
  expect(await page.locator('.row .label').allInnerTexts()).toEqual(
    lines.map(({ name, productId }) => `${name}\n${productId}`),
  );
  const cut = (all) => all.filter((label) => label.scrollWidth > label.clientWidth).length;
  expect(await page.locator('.row .label').evaluateAll(cut)).toBe(0);
  expect(await page.getByText('Arrows compare with').textContent()).toMatch(/with 1\s?–\s?30 Jun 2024$/);
  expect(await page.locator('.move').first().getAttribute('title')).toMatch(/in 1\s?–\s?30 Jun 2024$/);

  await first.press('Enter');
  await focused(panel).toBe(true);
  await page.getByText(`3 units ahead of ${shirt} (shirt-M)`).waitFor();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  for (const [key, day, figure] of [
    ['ArrowRight', '2 Jul 2024', '2 units'],
    ['End', '31 Jul 2024', '0 units'],
    ['PageDown', '24 Jul 2024', '0 units'],
    ['Home', 'Best day: 1 Jul 2024', '9 units'],
  ]) {
    await page.keyboard.press(key);
    await expect.poll(() => panel.locator('figcaption > *').allTextContents()).toEqual([day, figure]);
    expect(await panel.getByRole('slider').getAttribute('aria-valuetext')).toBe(`${day}, ${figure}`);
  }
  for (const stop of [panel.getByLabel('Close'), panel.getByRole('slider'), panel.getByLabel('Close')]) {
    await page.keyboard.press('Shift+Tab');
    await focused(stop).toBe(true);
  }
  await page.keyboard.press('Escape');
  await panel.waitFor({ state: 'hidden' });
  await focused(first).toBe(true);
});

test('the period stays as it is through a live sale, a refused range and Back', async () => {
  const { origin, apply } = await site({}, { market: true });
  await apply(purchase('o1', { A: 5 }));
  const page = await open(`${origin}/sellers/s`);
  const [from, to] = [page.getByLabel('From'), page.getByLabel('To', { exact: true })];
  const dates = () => Promise.all([from.inputValue(), to.inputValue()]);
  await names(page).toEqual(['A']);
  await apply(purchase('o2', { B: 1 }, daysAgo(0)));
  await names(page).toEqual(['A', 'B']);
  await period(page).toBe('all');

  await choose(page, 'Period', '7 days');
  await choose(page, 'Period', 'Dates…');
  await page.goBack();
  await period(page).toBe('all');
  expect(await from.count()).toBe(0);

  await choose(page, 'Period', 'Dates…');
  await from.fill('2013-01-01');
  await to.fill('2024-07-31');
  await press(page, 'Show');
  await page.getByText('choose dates at most ten years apart').waitFor();
  expect(await dates()).toEqual(['2013-01-01', '2024-07-31']);
  await from.fill('2024-01-01');
  await press(page, 'Show');
  await names(page).toEqual(['A']);
  await focused(page.getByRole('button', { name: 'Show' })).toBe(true);
  await page.goBack();
  await expect.poll(dates).toEqual(['2013-01-01', '2024-07-31']);
});

test('a CSV says which rows it has, and a period says that days are missing', async () => {
  const { origin, apply, store } = await site({}, { market: true });
  const products = (start) => Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`p${start + n}`, 1]));
  await apply([0, 400, 800].map((start) => purchase(`o${start}`, products(start))));
  await closeOldDays(store, Date.now() - Date.parse('2024-07-20'));
  await apply(purchase('kept', { p0: 1 }, { occurredAt: '2024-08-01T12:00:00Z' }));
  const page = await open(`${origin}/sellers/s?period=2024`);
  const warning = page.locator('main > .warning');
  await names(page).toEqual(['p0']);
  expect(await warning.allTextContents()).toEqual([expect.stringMatching(/incomplete.+too old to be kept/)]);
  expect((await download(page)).name).toBe('best-sellers-by-units-2024-01-01-to-2024-12-31-incomplete.csv');

  await choose(page, 'Period', 'All time');
  const parts = page.getByLabel('Rows to download');
  await expect
    .poll(() => parts.locator('option').allTextContents())
    .toEqual(['Rows 1–1,000 of 1,200', 'Rows 1,001–1,200 of 1,200']);
  expect(await warning.count()).toBe(0);
  const first = await download(page);
  await parts.selectOption({ index: 1 });
  const second = await download(page);
  expect([first.name, second.name]).toEqual([
    'best-sellers-by-units-all-time-rows-1-to-1000-of-1200.csv',
    'best-sellers-by-units-all-time-rows-1001-to-1200-of-1200.csv',
  ]);
  expect(new Set(`${first.text}${second.text}`.match(/,p\d+,/g)).size).toBe(1200);

  await page.goto(`${origin}/sellers/s?period=2024-07`);
  await page.getByText('No figures for this period').waitFor();
  expect(await warning.count()).toBe(1);
});

test('a seller whose id may be mistyped is told from one that is set up and has no sales', async () => {
  const { origin, apply, put } = await site({}, { market: true });
  await put('/v1/sellers/Shop2', { name: 'Second' });
  const page = await open(`${origin}/sellers/Shop`);
  await page.getByText('check the id').waitFor();
  await apply(purchase('o1', { B: 1 }, { sellerId: 'Shop' }));
  await names(page).toEqual(['B']);

  await page.goto(`${origin}/sellers/Shop2`);
  await page.getByText('No sales yet').waitFor();
  await texts(page, 'h1').toEqual(['Second']);
  expect(await page.getByText('check the id').count()).toBe(0);
});

test("after midnight the CSV still has the screen's day, and each figure has a file name of its own", async () => {
  const { origin, apply } = await site({}, { market: true });
  const { occurredAt } = daysAgo(1);
  const day = occurredAt.slice(0, 10);
  await apply([purchase('o1', { A: [1, 500] }, { occurredAt }), purchase('o2', { B: [1, 500] }, daysAgo(0))]);
  // The page's "today" is the day before the server's, as it is until its first read after midnight.
  const page = await open(`${origin}/sellers/s?period=today`, {
    prepare: (page) =>
      page.route(/\/top\?period=today/, (route) =>
        route.continue({ url: route.request().url().replace('today', 'yesterday') }),
      ),
  });
  await names(page).toEqual(['A']);
  expect(await download(page)).toEqual({
    name: `best-sellers-by-units-${day}-to-${day}.csv`,
    text: '\uFEFFrank,productId,name,units,revenue\n1,A,,1,5.00\n',
  });
  await press(page, 'Revenue');
  await texts(page, '.row b').toEqual(['5.00']);
  expect((await download(page)).name).toBe(`best-sellers-by-revenue-${day}-to-${day}.csv`);
});

test("a product with the id .. gets a message, and a chart's caption is its own product's", async () => {
  const { origin, apply } = await site({}, { market: true });
  await apply([
    purchase('o1', { A: 3, '..': 2 }, { occurredAt: '2022-07-01T12:00:00Z' }),
    purchase('o2', { A: 4 }),
    purchase('o3', { B: 1 }, { occurredAt: '2024-07-02T12:00:00Z' }),
  ]);
  const page = await open(`${origin}/sellers/s?product=A`);
  await page.locator('.totals').getByText('The chart has only the 366 days up to the last sale').waitFor();
  await page.locator('.panel').getByRole('slider').press('Home');
  await texts(page, '.panel figcaption b').toEqual(['0 units']);
  await row(page, 'B').click();
  await texts(page, '.panel figcaption > *').toEqual(['Best day: 2 Jul 2024', '1 unit']);
  await row(page, '..').click();
  await page.getByText('A browser cannot open a product whose id is “..”').waitFor();
  await row(page, 'A').click();
  await texts(page, '.panel dd').toEqual(['1', '7', '0.00']);
});

test('without a rollup the ranking and totals still show and stay live', async () => {
  const { origin, apply } = await site();
  await apply([purchase('o1', { A: 2, gone: 1 }, daysAgo(1)), delist('gone', daysAgo(0))]);
  const page = await open(`${origin}/sellers/s`);
  await texts(page, '.totals dd:not(.change)').toEqual(['0.00', '1', '3']);
  await page.locator('.panel').getByText('rollup').waitFor();
  await apply(purchase('o2', { B: 5 }, daysAgo(0)));
  await names(page).toEqual(['B', 'A']);
  await texts(page, '.live').toEqual(['Live']);
});
