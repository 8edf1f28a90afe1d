import { expect, onTestFinished, test } from 'vitest';
import { entry, purchase } from '../../rankings/events.js';
import { settled } from '../../support/market.js';
import { runCli, spawnWorker } from '../../support/processes.js';
import { bearer, CREDENTIALS, site } from './site.js';

test('every route of the market answers', async () => {
  const { get, apply, client } = await site({}, { market: true });
  await client.setSeller('s', { name: '=Teas' });
  await apply([
    purchase('o1', { A: [2, 598] }),
    purchase('o1', { A: [1, 100] }, { sellerId: 't' }),
    entry('A', { name: 'Assam', categories: ['tea'] }),
  ]);
  const read = (path) => settled(async () => (await get(`/v1/market/${path}`)).json());

  expect(await read('top?period=2024-07&limit=1')).toEqual({
    ...{ period: '2024-07', from: '2024-07-01', to: '2024-07-31', timeZone: 'UTC', currency: 'XXX' },
    ...{ by: 'units', total: 2, complete: true, lagMs: 0 },
    items: [
      { rank: 1, sellerId: 's', sellerName: '=Teas', productId: 'A', name: 'Assam', units: 2, revenue: 598 },
    ],
  });
  expect(await read('summary')).toMatchObject({
    orders: 2,
    revenue: 698,
    series: [{ day: '2024-07-01', units: 3 }],
  });
  expect((await read('movers?period=2024-07&group=item')).items).toMatchObject([{ productId: 'A', gain: 3 }]);
  expect((await read('ranks?seller=t&product=A&seller=s&product=B')).items).toEqual([
    { sellerId: 't', productId: 'A', rank: 2 },
    { sellerId: 's', productId: 'B', rank: null },
  ]);
  expect((await read('categories')).items).toEqual(['tea']);
  expect((await read('currencies')).items).toEqual(['XXX']);
  const csv = await get('/v1/market/top.csv?group=seller&by=orders&decimals=2');
  expect(csv.body).toBe(
    "rank,sellerId,sellerName,orders,units,revenue\n1,t,,1,1,1.00\n1,s,'=Teas,1,2,5.98\n",
  );
  expect(csv.headers['ordertally-lag-ms']).toMatch(/^\d+$/);

  expect((await get('/v1/market/movers.csv?period=2024-07&by=revenue&limit=1&decimals=2')).body).toBe(
    "rank,sellerId,sellerName,productId,name,units,revenue,url,imageUrl,previousRank,gain\n1,s,'=Teas,A,Assam,2,5.98,,,,5.98\n",
  );

  await client.setSeller('t', { currency: 'EUR' });
  await expect
    .poll(async () => (await get('/v1/market/top')).json())
    .toMatchObject({ statusCode: 400, issues: [{ field: 'currency', choices: ['EUR', 'XXX'] }] });
});

test('a bad parameter is named', async () => {
  const { get } = await site({}, { idle: true });
  for (const [path, field] of [
    ['top?by=views', 'by'],
    ['top?where=country', 'where'],
    ['top?group=attribute:Country', 'group'],
    ['top?compare=often', 'compare'],
    ['top?period=169h', 'period'],
    ['top?group=category&category=tea', 'category'],
    ['top?currency=euro', 'currency'],
    ['top?period=soon', 'period'],
    ['movers?period=all', 'period'],
    ['ranks?seller=s&product=A&product=B', 'seller'],
  ]) {
    expect((await get(`/v1/market/${path}`)).json(), path).toMatchObject({
      statusCode: 400,
      issues: [{ field }],
    });
  }
});

test("a seller's link opens none of the market", async () => {
  const { get, link } = await site(CREDENTIALS, { idle: true });
  const { token } = await link('s');
  expect((await get('/v1/sellers/s/top', bearer(token))).statusCode).toBe(200);
  for (const path of ['top', 'top.csv', 'summary', 'movers', 'ranks', 'categories', 'currencies', 'stream']) {
    expect((await get(`/v1/market/${path}?id=s`, bearer(token))).statusCode, path).toBe(403);
  }
});

test('the stream announces a change once it can be read', async () => {
  const { origin, apply, client } = await site({}, { market: true });
  await settled(() => client.market.top());
  const { body } = await fetch(`${origin}/v1/market/stream`);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const next = async (event) => {
    for (let text = ''; !text.includes(`event: ${event}`); ) text += (await reader.read()).value;
  };
  await next('ready');
  await apply(purchase('o1', { A: 1 }));
  await next('change');
  expect((await client.market.top()).total).toBe(1);
  await reader.cancel();
});

test('a rollup is missed only once one has run, and until then the market is off', async () => {
  const { get, env, apply, client } = await site();
  const other = await spawnWorker('vote', env);
  onTestFinished(() => other.stop());
  await apply(purchase('o1', { A: 1 }));
  expect((await get('/v1/market/top')).json()).toMatchObject({
    statusCode: 503,
    message: expect.stringContaining('rollup'),
  });
  expect((await get('/metrics')).body).not.toMatch(/rollup|market|process="(shop|follow)"/);
  expect((await runCli(['status'], env)).stdout).not.toMatch(/rollup|Market/);

  const rollup = await spawnWorker('rollup', env);
  await settled(() => client.market.top());
  expect(await rollup.stop()).toMatchObject({ status: 0 });
  await apply(purchase('o2', { A: 1 }));
  const old = await client.market.top();
  expect([old.items[0].units, old.lagMs > 0]).toEqual([1, true]);
  expect((await get('/metrics')).body).toMatch(/^ordertally_processes\{process="rollup"\} 0$/m);
  const { stdout } = await runCli(['status'], env);
  expect(stdout).toMatch(/^Not running: .*rollup/m);
  expect(stdout).toMatch(/^Market: 1 seller, 1 product, \w+ behind$/m);
});
