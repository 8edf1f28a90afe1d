import { deepStrictEqual } from 'node:assert';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN, spawnNode } from '../test/support/processes.js';
import { tempFolder } from '../test/support/servers.js';
import type { Figure, Section } from './figure.js';
import { TELL_PEAK_MEMORY, withRig } from './rig.js';
import { orderEvents } from './workload.js';

/** Runs the command from its start to its end. */
async function measure(rig, args: string[]) {
  await rig.onMasters((node) => node.slowlog('RESET'));
  const started = performance.now();
  const command = ['--import', TELL_PEAK_MEMORY, MAIN, ...args];
  const { status, stdout, stderr } = await spawnNode(command, { REDIS_URL: rig.url }).ended;
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(`${args[0]} ended with status ${status}: ${stderr}`);
  const megabytes = (1024 * Number(/peak (\d+)/.exec(stdout)[1])) / 1e6;
  return { seconds, megabytes, longestMs: await rig.longestCommandMs() };
}

async function summaries({ client }) {
  const sellers = await client.sellers({ limit: 1000 });
  return Promise.all(sellers.map((sellerId) => client.summary(sellerId)));
}

/** Half of the orders are one seller's, and the others are spread over 1,000. */
async function copy(orders: number, seed: number) {
  const events = [];
  const all = orderEvents(1.1 * orders, seed);
  for (let n = 0, seen = new Set(); seen.size < orders; n++) {
    seen.add(all[n].orderId);
    events.push(all[n].sellerId % 2 ? all[n] : { ...all[n], sellerId: '0' });
  }
  const folder = tempFolder();
  const file = join(folder, 'export.gz');
  try {
    const [exported, expected] = await withRig(async (rig) => {
      const worker = await rig.startOurs();
      await rig.drain(rig.batched, events);
      await worker.stopForPeakBytes();
      return [await measure(rig, ['export', file]), await summaries(rig)];
    });
    return await withRig(async (rig) => {
      const restored = await measure(rig, ['restore', file]);
      deepStrictEqual(await summaries(rig), expected);
      await rig.expectRecount(events);
      return { export: exported, restore: restored, bytes: statSync(file).size };
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const backupSection: Section = async ({ scale, number, progress }) => {
  const orders = 1_000_000 * scale;
  const label = `${orders.toLocaleString('en')} orders`;
  progress(`copying a quarter of ${label}`);
  const quarter = await copy(orders / 4, number);
  progress(`copying ${label}`);
  const full = await copy(orders, number);
  const figuresOf = (name: 'export' | 'restore'): Figure[] => [
    {
      name: `${name} of ${label}`,
      value: orders / full[name].seconds,
      unit: 'orders/s',
      target: { better: 'higher', must: 30_000 },
    },
    {
      name: `${name}: peak memory`,
      value: full[name].megabytes,
      unit: 'MB',
      target: { better: 'lower', must: 300 },
    },
    {
      name: `${name}: time per order, against a quarter of the orders`,
      value: full[name].seconds / (4 * quarter[name].seconds),
      unit: '×',
      target: { better: 'lower', must: 1.3 },
    },
    { name: `${name}: longest command`, value: full[name].longestMs, unit: 'ms' },
  ];
  return [
    ...figuresOf('export'),
    ...figuresOf('restore'),
    { name: 'file', value: full.bytes / orders, unit: 'B/order' },
  ];
};
