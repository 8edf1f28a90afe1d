import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readMetrics } from '../../shared/operations/metrics.js';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { dump, fill, sale, startWorkers, tempFile } from '../operations/backup/site.js';
import { testFleet } from '../support/fleet.js';
import { MAIN, runCli, spawnNode } from '../support/processes.js';
import { until } from '../support/until.js';

/** Runs a command, which is killed just before it sends Redis something that matches. */
async function killAt(pattern, args, { env }) {
  const hook = `import { Socket } from 'node:net';
    const { write } = Socket.prototype;
    Socket.prototype.write = function (data, ...rest) {
      if (${pattern}.test(data)) process.kill(process.pid, 'SIGKILL');
      return write.call(this, data, ...rest);
    };`;
  const preload = `--import=data:text/javascript,${encodeURIComponent(hook)}`;
  expect((await spawnNode([preload, MAIN, ...args], env).ended).signal).toBe('SIGKILL');
}

test.each([
  ['standalone', 'cluster'],
  ['cluster', 'standalone'],
])('an export from %s and its restore to %s are each killed halfway, and repeated', async (from, to) => {
  const [source, target, file] = [await testFleet(from), await testFleet(to), tempFile()];
  await fill(source);
  const stored = await dump(source);

  // Midway in the seller, when a step begins at one of its buckets.
  await killAt(/\r\n\$1\r\n0\r\n\$\d+\r\n\S*large\S*:orders:/, ['export', '--sessions', file], source);
  expect(existsSync(file)).toBe(false);
  const { meta } = sellerKeys(source.store.keyspace, 'large');
  const lockMs = (await source.redis.hget(meta, 'holdUntil')) - Date.now();
  expect(lockMs).toBeGreaterThan(-60_000);
  expect(lockMs).toBeLessThanOrEqual(10_000);
  await source.redis.hset(meta, 'holdUntil', 1);
  const exported = await runCli(['export', '--sessions', file], source.env);
  expect(exported).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('(sellers: 4, ') });

  await killAt(/"HSET","[^"]*large[^"]*:orders:40"/, ['restore', file], target);
  for (const sellerId of ['large', 'shop']) {
    for (const read of ['top', 'summary'])
      expect(await target.client[read](sellerId)).toMatchObject({ complete: false, incomplete: 'filling' });
  }
  await expect(target.client.backup.export(`${file}2`)).rejects.toThrow(
    '"large" is in the middle of a restore',
  );
  await killAt(/"voters":701/, ['restore', file], target);
  expect(await target.client.votes.get('busy')).toBeNull();
  expect(await runCli(['restore', file], target.env)).toMatchObject({ status: 0, stderr: '' });
  expect(await dump(target)).toEqual(stored);

  const refused = await runCli(['restore', file], source.env);
  expect(refused).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^ordertally: .* from elsewhere/),
  });
});

test("a half restored seller's events wait for the rest of it", async () => {
  const [source, target, file] = [await testFleet(), await testFleet(), tempFile()];
  await fill(source);
  await source.client.backup.export(file);
  await killAt(/"HSET","[^"]*large[^"]*:orders:40"/, ['restore', file], target);
  startWorkers(target);
  const events = [sale('large', 1), sale('large', 9000)];
  const receipt = await target.client.send(events);
  await until(() => target.store.queue('purchase').getDelayedCount());
  expect((await runCli(['status'], target.env)).stdout).toMatch(
    /3 sellers in the middle of a `restore`.*run it again.*\n(.*\n)* {2}seller large\n/,
  );
  await expect(target.client.verify('large')).rejects.toThrow('"large" is in the middle of a restore');
  await target.client.purge('shop');
  expect(await (await readMetrics(target.store)).metrics()).toContain('ordertally_unfinished_sellers 2');

  await target.client.backup.restore(file);
  expect(await receipt.wait()).toMatchObject({ unchanged: [0], rejected: [], pending: [] });
  expect(await (await readMetrics(target.store)).metrics()).toContain('ordertally_unfinished_sellers 0');
  await source.apply(events);
  for (const read of ['top', 'summary'])
    expect(await target.client[read]('large')).toEqual(await source.client[read]('large'));
});
