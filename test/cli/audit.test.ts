import { expect, test } from 'vitest';
import { readMetrics } from '../../shared/operations/metrics.js';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { acknowledgeLoss, lossKey } from '../../shared/runtime/redis/loss.js';
import { startInProcess } from '../operations/backup/site.js';
import { cancel, credit, purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { runCli } from '../support/processes.js';

test('orders prints JSON and CSV, and uncancel reads a list as Windows saves it', async () => {
  const { env, apply, client, units } = await shop();
  await apply([
    purchase('=é,1', { A: [2, 50] }, { attributes: { country: 'DE' } }),
    cancel('=é,1'),
    credit('c', { B: [1, 30] }),
    cancel('early'),
  ]);
  const [json, csv] = await Promise.all([
    runCli(['orders', 's', '--json', '--product', 'A', '--where', 'country:DE'], env),
    runCli(['orders', 's', '--csv'], env),
  ]);
  expect(JSON.parse(json.stdout)).toEqual(await client.order('s', '=é,1'));
  expect(csv.stdout.trimEnd().split('\n').sort()).toEqual([
    `"'=é,1",,0,2024-07-01T12:00:00.000Z,2024-07-01,true,A,2,50,0,0,"{""country"":""DE""}"`,
    ',c,0,2024-07-01T12:00:00.000Z,2024-07-01,false,B,1,30,-1,-30,',
    'early,,,,,true,,,,,,',
    'orderId,creditId,revision,occurredAt,day,cancelled,productId,quantity,amount,units,revenue,attributes',
  ]);

  expect(
    await runCli(['uncancel', 's', '-'], env, Buffer.from('\ufeff=é,1\r\n\r\ntypo\r\n', 'utf16le')),
  ).toMatchObject({
    status: 1,
    stdout: 'Removed the cancel of 1 order\n',
    stderr: 'Order typo is unknown, or its day is closed\n',
  });
  expect(await units()).toEqual({ A: 2 });
});

test('verify exits 2 while a difference is left, and 1 for an unknown seller', async () => {
  const { env, apply, redis, store } = await shop();
  await apply([purchase('o', { A: 2 }), purchase('o', { A: 1 }, { sellerId: 't' })]);
  const { leaderboard } = sellerKeys(store.keyspace, 's');
  await redis.zadd(leaderboard, 3, 'A');
  expect(await runCli(['verify'], env)).toMatchObject({
    status: 2,
    stdout:
      `Seller s: all-time units, "A": found 3, expected 2 (${leaderboard})\n` +
      'Verified 2 sellers and 2 orders: 1 difference; --repair would fix 1\n',
  });
  const [repair, unknown] = await Promise.all([
    runCli(['verify', '--repair', '--json'], env),
    runCli(['verify', 'x'], env),
  ]);
  expect(repair.status).toBe(0);
  expect(JSON.parse(repair.stdout)).toMatchObject({
    sellers: [
      { sellerId: 's', differences: [{ member: 'A', repaired: true }] },
      { sellerId: 't', differences: [] },
    ],
    differences: 1,
    repaired: 1,
  });
  expect(unknown).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nothing is stored for seller "x"'),
  });
});

test('verify says so while Redis is known to have lost data', async () => {
  const { env, apply, redis, store, client } = await shop();
  await apply(purchase('o', { A: 2 }));
  await redis.set(lossKey(store), Date.now());
  expect(await client.verify('s')).toMatchObject({ differences: [], incomplete: 'loss' });
  const [text, json] = await Promise.all([runCli(['verify'], env), runCli(['verify', '--json'], env)]);
  expect(text.stdout).toMatch(/no differences\nRedis lost data.*--acknowledge/);
  expect(JSON.parse(json.stdout).incomplete).toBe('loss');
  await acknowledgeLoss(store);
  expect(await client.verify('s')).not.toHaveProperty('incomplete');
});

test('the scheduler finds a difference by itself, and the log, status and the metrics say so', async () => {
  const { env, apply, redis, store, context, logs } = await shop('standalone', { VERIFY_PER_DAY: '86400' });
  await apply(purchase('o', { A: 2 }));
  await redis.del(sellerKeys(store.keyspace, 's').leaderboard);
  await startInProcess('scheduler', context);
  await expect
    .poll(() => logs)
    .toContainEqual(expect.objectContaining({ sellerId: 's', msg: 'figures differ from a recount' }));
  expect(await (await readMetrics(store)).metrics()).toContain('ordertally_differing_sellers 1');
  expect((await runCli(['status'], env)).stdout).toMatch(/1 seller with figures that differ.*\n {2}seller s/);
});
