import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { liveProcesses } from '../shared/runtime/process/presence.js';
import { settled } from '../test/support/market.js';
import { seeded } from '../test/support/random.js';
import { buildCommit } from '../test/support/released.js';
import { spawnRedis } from '../test/support/servers.js';
import { atMost, percentile } from './figure.js';
import { entryOf, feed, Ledger, sellerSizes, storeDirectly, withProcesses } from './market-store.js';
import { withRig } from './rig.js';

const EVENTS_PER_SECOND = 5000;
const PATIENCE_MS = 180_000;
const IN_USE = [
  ...['all', 'today', 'week', 'month', '7d', '30d'].map((period) => ({ period })),
  ...['all', 'today', '7d', '30d'].map((period) => ({ period, by: 'revenue' })),
  ...['parent', 'item', 'category', 'seller'].map((group) => ({ period: '30d', group })),
  ...['parent', 'category', 'seller'].map((group) => ({ period: 'today', group })),
  { period: '7d', category: 'c7' },
  { period: 'all', category: 'aisle0' },
  { period: '7d', compare: true },
];

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

function withFleet(work) {
  const server = spawnRedis();
  return withRig(async (rig) => withProcesses((await server).url, (start) => work(rig, start)), server);
}

/** Runs `work` while one-line orders arrive and each query is read ten times a second. Gives every `lagMs`. */
async function underLoad({ client }, ledger, { int, logUniform }, work) {
  const [lags, sends, started] = [[], [], performance.now()];
  let [sent, over] = [0, false];
  async function sell() {
    for (; !over; await sleep(5)) {
      const due = Math.floor(((performance.now() - started) * EVENTS_PER_SECOND) / 1000) - sent;
      const sellers = Array.from({ length: due }, () => int(1, ledger.sizes.length - 1));
      sent += due;
      if (due > 0)
        sends.push(client.send(sellers.map((seller) => ledger.order(seller, [logUniform(900) % 900]))));
    }
  }
  async function read(query) {
    for (; !over; await sleep(int(50, 150))) lags.push((await client.market.top(query)).lagMs);
  }
  const working = work().finally(() => {
    over = true;
  });
  await Promise.all([working, sell(), ...IN_USE.map(read)]);
  await Promise.all(sends);
  return lags;
}

/** The median time of a top 50, over that of a bare ZREVRANGE taken in turns with it. */
async function readRatio({ client, store }, times) {
  const [ours, bare] = [[], []];
  for (let n = 0; n < times; n++) {
    ours.push(await timed(() => client.market.top({ period: '30d' })));
    bare.push(await timed(() => store.redis.zrevrange('seller:rank:0', 0, 49, 'WITHSCORES')));
  }
  return percentile(ours, 0.5) / percentile(bare, 0.5);
}

/** Moves a fifth of the largest seller's products to other categories, and then purges it. */
async function upheaval(rig, ledger) {
  const moved = Array.from({ length: ledger.sizes[0] / 5 }, (_, product) => entryOf(0, product, 1));
  await feed(rig, 'delist', moved, 1000);
  await sleep(1000);
  await rig.client.purge('0');
  ledger.units[0].fill(0);
  await sleep(2000);
}

/** Redis's memory for the same orders: with our worker and `rollup`, or with the release's worker. */
function redisBytes(sellers, main?) {
  return withFleet(async (rig, start) => {
    await start('purchase', main);
    if (!main) await start('rollup');
    const ledger = new Ledger(sellerSizes(sellers), seeded(1));
    await feed(
      rig,
      'purchase',
      ledger.sizes.flatMap((_, seller) => [...ledger.history(seller)]),
      10,
    );
    for (const query of main ? [] : IN_USE) await settled(() => rig.client.market.top(query));
    await rig.store.queue('purchase').clean(0, 0, 'completed');
    return (await rig.info('used_memory_dataset'))[0];
  });
}

/** It takes minutes to fill, so it runs once. The quick form has a hundredth of the sellers. */
export async function marketSection({ scale, progress }, _runs) {
  const random = seeded(1);
  const ledger = new Ledger(
    sellerSizes(Number(process.env.SELLERS ?? Math.round(1000 * scale ** 2))),
    random,
  );
  const figures = await withFleet(async (rig, start) => {
    const { client, store } = rig;
    const caughtUp = () => settled(() => client.market.top(), PATIENCE_MS);
    await Promise.all([start('purchase'), start('delist')]);
    progress('filling the store');
    const unfilled = [...ledger.sizes.keys()].reverse();
    const fill = async () => {
      while (unfilled.length > 0) await storeDirectly(store, ledger, unfilled.pop());
    };
    await Promise.all([fill(), fill(), fill()]);

    progress('loading');
    const rollup = await start('rollup');
    await settled(() => client.market.currencies(), PATIENCE_MS);
    progress('killing rollup');
    await rollup.stop('SIGKILL');
    const backMs = await timed(async () => {
      await feed(rig, 'purchase', [ledger.order(1, [0])], 1);
      await start('rollup');
      await settled(() => client.market.currencies(), PATIENCE_MS);
    });

    const firstReads = [];
    for (const query of IN_USE) firstReads.push(await timed(() => client.market.top(query)));
    progress(`first reads, in ms: ${firstReads.map(Math.round).join(' ')}`);
    const ratio = await readRatio(rig, 3000 * scale);

    progress('selling and reading');
    const sizes = [];
    const lags = await underLoad(rig, ledger, random, async () => {
      for (let second = 0; second < 20 * scale; second++) {
        await sleep(1000);
        sizes.push(
          (await liveProcesses(store, Date.now())).find(({ name }) => name === 'rollup')?.memoryBytes ?? 0,
        );
      }
    });
    await rig.onMasters((node) => node.config('RESETSTAT'));
    const upheavalLags = await underLoad(rig, ledger, random, () => upheaval(rig, ledger));
    const stats = await store.redis.info('latencystats');
    const slowestMs = Number(/evalsha:.*p99\.9=([\d.]+)/.exec(stats)[1]) / 1000;
    await feed(rig, 'purchase', [], 1);
    ledger.check(await caughtUp());

    return [
      { name: 'lagMs, median', value: percentile(lags, 0.5), unit: 'ms' },
      atMost('lagMs, p99', percentile(lags, 0.99), 'ms', 1000, 250),
      {
        name: 'lagMs, most through the change and the purge',
        value: percentile(upheavalLags, 1),
        unit: 'ms',
      },
      atMost('top 50 in use, against ZREVRANGE', ratio, '×', 3, 1.5),
      { name: 'first read, median', value: percentile(firstReads, 0.5), unit: 'ms' },
      atMost('first read, slowest', Math.max(...firstReads), 'ms', 2000, 200),
      atMost('rollup back after a kill', backMs / 1000, 's', 60, 15),
      atMost("rollup's memory", Math.max(...sizes) / 2 ** 20, 'MB', 1000, 400),
      atMost('Redis scripts through the change and the purge, p99.9', slowestMs, 'ms', 10, 3),
    ];
  });

  progress('memory against the release');
  const sellers = Math.max(2, Math.round(ledger.sizes.length / 50));
  const released = await redisBytes(sellers, join(await buildCommit(), 'dist/cli/main.js'));
  return [
    ...figures,
    atMost('Redis memory, against the release', (await redisBytes(sellers)) / released, '×', 1.3, 1.1),
  ];
}
