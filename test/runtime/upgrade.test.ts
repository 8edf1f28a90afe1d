import { expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../shared/operations/doctor.js';
import { olderWorkers, removePresence, writePresence } from '../../shared/runtime/process/presence.js';
import { addCapability, readCapabilities } from '../../shared/runtime/redis/format.js';
import { purchase } from '../rankings/events.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { spawnCli } from '../support/processes.js';

const finding = async ({ store, context }, name) =>
  (await diagnose(store, context.config)).find(({ check }) => check === name);

test.each(TARGETS)('capabilities are listed once each, and doctor shows them, on %s', async (target) => {
  const fleet = await testFleet(target);
  for (const name of ['totals', 'catalogue', 'totals']) await addCapability(fleet.store, name);
  expect(await readCapabilities(fleet.store)).toEqual(['catalogue', 'totals']);
  expect((await finding(fleet, 'format')).found).toContain('capabilities: catalogue, totals');
});

test('a worker says so and takes no job while one of an older release lives', async () => {
  const fleet = await testFleet();
  const { store, client } = fleet;
  // Seen in the future, so that it cannot lapse on a slow machine.
  const old = { name: 'purchase', host: 'old', pid: 7, startedAt: 0, seenAt: Date.now() + 600_000 };
  await writePresence(store, old);
  await writePresence(store, { ...old, name: 'web' });
  const receipt = await client.send(purchase('o1', { A: 1 }));
  const worker = spawnCli(['work', 'purchase'], fleet.env);
  onTestFinished(() => worker.stop());
  await worker.printed(/purchase \(pid 7 on old\).*waiting for the workers of an older release/);
  const beats = async () => Number(await fleet.redis.get(`${fleet.prefix}ordertally:mark`));
  await expect.poll(beats).toBeGreaterThan(2);
  expect(await store.queue('purchase').getWaitingCount()).toBe(1);
  expect(await finding(fleet, 'workers')).toMatchObject({ level: 'warning' });

  await removePresence(store, old);
  expect(await receipt.wait()).toMatchObject({ pending: [], rejected: [] });
  await expect.poll(() => fleet.redis.hlen(`${fleet.prefix}ordertally:processes`)).toBe(2);
  expect(await olderWorkers(store, Date.now())).toEqual([]);
});
