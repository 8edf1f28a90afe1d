import { setTimeout as sleep } from 'node:timers/promises';
import { Database } from '../shared/analytics/database.js';
import { folderOf } from '../shared/analytics/rollup.js';
import { sql } from '../shared/analytics/sql.js';
import { sellerKeys } from '../shared/rankings/keys.js';
import { registerSellers } from '../shared/rankings/sellers/directory.js';
import { settled } from '../test/support/market.js';
import { MAIN } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { atLeast, atMost, beside, percentile, timed } from './figure.js';
import { entryOf, feed, inUse, Ledger, peakMegabytes, sellerSizes, withBuild } from './market-store.js';
import { askQuestions, openListingPages, PeerLines, QUESTIONS } from './questions.js';
import { orderEvents } from './workload.js';

const EVENTS_PER_SECOND = 5000;
const PATIENCE_MS = 240_000;
const IN_USE = [
  ...['all', 'today', 'week', 'month', '7d', '30d'].map((period) => ({ period })),
  ...['all', 'today', '7d', '30d'].map((period) => ({ period, by: 'revenue' })),
  ...['parent', 'item', 'category', 'seller'].map((group) => ({ period: '30d', group })),
  ...['parent', 'category', 'seller'].map((group) => ({ period: 'today', group })),
  { period: '7d', category: 'c7' },
  { period: 'all', category: 'c8' },
  { period: '7d', compare: true },
].map((query) => (client) => client.market.top(query));

/** One-line orders arrive, and each read is made ten times a second. Gives the p99 of `lagMs` and of the reads' times. */
async function underLoad({ client }, ledger, { int, logUniform }, reads, milliseconds) {
  const [lags, waits, sends, started] = [[], [], [], performance.now()];
  const going = () => performance.now() - started < milliseconds;
  async function sell() {
    for (let sent = 0; going(); await sleep(5)) {
      const due = Math.floor(((performance.now() - started) * EVENTS_PER_SECOND) / 1000) - sent;
      const sellers = Array.from({ length: due }, () => int(1, ledger.sizes.length - 1));
      sent += due;
      if (due > 0)
        sends.push(client.send(sellers.map((seller) => ledger.order(seller, [logUniform(900) % 900]))));
    }
  }
  async function keepReading(read) {
    for (; going(); await sleep(int(50, 150)))
      waits.push(await timed(async () => lags.push((await read(client)).lagMs)));
  }
  await Promise.all([sell(), ...reads.map(keepReading)]);
  await Promise.all(sends);
  return { median: percentile(lags, 0.5), lag: percentile(lags, 0.99), wait: percentile(waits, 0.99) };
}

function measure({ scale, progress }, main) {
  const random = seeded(1);
  const ledger = new Ledger(
    sellerSizes(Number(process.env.SELLERS ?? Math.round(1000 * scale ** 2))),
    random,
  );
  const peers = main === MAIN ? new PeerLines() : undefined;
  return withBuild(main, async (rig) => {
    const { client, start } = rig;
    const loaded = () => settled(() => client.market.currencies(), PATIENCE_MS);
    await Promise.all([start('purchase'), start('delist')]);
    progress(`filling the store${peers ? '' : ' of the other build'}`);
    const noted = (order) => peers?.add(order) ?? order;
    function* all(eventsOf) {
      for (const [seller, size] of ledger.sizes.entries()) yield* eventsOf(seller, size);
    }
    await Promise.all([
      feed(
        rig,
        'delist',
        all((seller, length) => Array.from({ length }, (_, product) => entryOf(seller, product))),
        1000,
      ),
      feed(
        rig,
        'purchase',
        all((seller) => [...ledger.history(seller)].map(noted)),
        10,
      ),
    ]);

    progress('loading');
    let rollup: Awaited<ReturnType<typeof start>>;
    async function comeBack() {
      rollup = await start('rollup');
      await loaded();
    }
    const loadMs = await timed(comeBack);
    await rollup.stop('SIGKILL');
    const backMs = await timed(() => feed(rig, 'purchase', [noted(ledger.order(1, [0]))], 1).then(comeBack));

    const firstReads = [];
    for (const read of IN_USE) firstReads.push(await timed(() => read(client)));
    progress(`first reads, in ms: ${firstReads.map(Math.round).join(' ')}`);
    const { rate } = await inUse(() => client.market.top({ period: '30d' }), 3000 * scale);
    const questions = peers
      ? [
          ...(await askQuestions(client, peers, progress)),
          ...(await openListingPages(client, ledger, random)),
        ]
      : [];

    progress('selling and reading');
    const warm = (reads) => Promise.all(reads.map((read) => settled(() => read(client), PATIENCE_MS)));
    await warm(IN_USE);
    const load = await underLoad(rig, ledger, random, IN_USE, 20_000 * scale);
    if (peers) {
      const reads = Object.values(QUESTIONS).map(({ read }) => read);
      await warm(reads);
      const { lag, wait } = await underLoad(rig, ledger, random, reads, 20_000 * scale);
      questions.push(
        atMost('lagMs with those ten in use, p99', lag, 'ms', 3000),
        atMost('their reads meanwhile, p99', wait, 'ms'),
      );
    }
    await feed(rig, 'purchase', [], 1);
    ledger.check(await settled(() => client.market.top(), PATIENCE_MS));

    return [
      atMost('rollup back without its file', loadMs / 1000, 's'),
      atMost('rollup back after a kill', backMs / 1000, 's'),
      atMost('first read, median', percentile(firstReads, 0.5), 'ms'),
      atMost('first read, slowest', Math.max(...firstReads), 'ms'),
      atLeast('top 50 in use', rate, 'reads/s'),
      atMost('lagMs, median', load.median, 'ms'),
      atMost('lagMs, p99', load.lag, 'ms', 2000),
      atMost('reads meanwhile, p99', load.wait, 'ms'),
      atMost("rollup's memory at most", peakMegabytes(rollup), 'MB'),
      ...questions,
    ];
  }).finally(() => peers?.remove());
}

const BARS = {
  'rollup back without its file': 1,
  'rollup back after a kill': 5,
  'first read, slowest': 2,
  'top 50 in use': 0.9,
};

/** It takes minutes to fill, so it runs once. The quick form has a hundredth of the sellers. */
export async function marketSection(run, _runs, otherMain = undefined) {
  return beside(
    await measure(run, MAIN),
    otherMain ? await measure(run, otherMain) : [],
    ({ name }) => BARS[name],
  );
}

/** One pair: each build drains a backlog while its rollup follows. They take turns to go first. */
export async function followingPair({ scale, number }, otherMain) {
  const [events, rates] = [orderEvents(200_000 * scale, number), new Map()];
  for (const main of number % 2 ? [MAIN, otherMain] : [otherMain, MAIN]) {
    await withBuild(main, async ({ start, drain, batched, client }) => {
      await Promise.all([start('purchase'), start('rollup')]);
      // Every seller is then being followed, rather than loaded.
      await drain(batched, events.slice(0, events.length / 10));
      await settled(() => client.market.top());
      const rest = events.slice(events.length / 10);
      rates.set(main, [
        atLeast('drain with rollup following', rest.length / (await drain(batched, rest)), 'events/s'),
      ]);
    });
  }
  return beside(rates.get(MAIN), rates.get(otherMain), () => 0.9);
}

/** Two years of lines, written straight to the file as a load leaves them: seller by seller, each by day. */
export function largeFileSection({ scale, progress }, _runs) {
  const [sellers, perSeller, products, days] = [Math.round(1000 * scale ** 2), 50_000, 1000, 730];
  return withBuild(MAIN, async ({ store, client, start, ROLLUP_DIR }) => {
    progress(`writing ${(sellers * perSeller).toLocaleString('en')} lines`);
    const [today, position] = [Math.floor(Date.now() / 86_400_000), sellers * perSeller];
    const database = await Database.open(folderOf({ config: { ROLLUP_DIR }, store }), '4GB');
    await database.transaction((run) =>
      run(sql`UPDATE state SET position = ${position}, products = ${sellers * products};
        INSERT INTO sellers BY NAME SELECT range AS n, range::VARCHAR AS id, 'UTC' AS zone, '#written' AS bookmark, true AS sold,
          false AS public, true AS inMarket, 0 AS orders, 0 AS reset, 0 AS behind FROM range(${sellers});
        INSERT INTO products BY NAME SELECT range AS n, n // ${products} AS seller, n AS item, n AS parent, true AS known,
          false AS delisted, 'sku-' || n AS id, '{"name":"Product number ' || n || '"}' AS label FROM range(${sellers * products});
        INSERT INTO lines BY NAME SELECT range AS sale, sale // ${perSeller} AS seller, seller * ${products} + hash(sale) % ${products} AS product,
          ${today - days + 1} + sale % ${perSeller} * ${days} // ${perSeller} AS day, day * 86400000 + hash(sale, 1) % 86400000 AS time,
          1 + hash(sale, 2) % 5 AS units, 100 + hash(sale, 3) % 9000 AS revenue, 1 AS orders, 1 AS first FROM range(${position})`),
    );
    await database.close();
    const ids = Array.from({ length: sellers }, (_, n) => `${n}`);
    await registerSellers(store, ids);
    for (const { base, meta } of ids.map((id) => sellerKeys(store.keyspace, id))) {
      await Promise.all([
        store.redis.hset(meta, 'zone', 'UTC'),
        store.redis.rpush(`${base}:changes`, '#written'),
      ]);
    }

    await start('purchase');
    const rollup = await start('rollup');
    await settled(() => client.market.currencies(), PATIENCE_MS);
    const figures = [];
    for (const [period, must] of [['30d', 1000], ['24h'], ['365d'], ['all']]) {
      figures.push(
        atMost(`first read of ${period}`, await timed(() => client.market.top({ period })), 'ms', must),
      );
    }
    if ((await client.market.summary()).orders !== position) throw new Error('The file was not kept');
    return [...figures, atMost("rollup's memory at most", peakMegabytes(rollup), 'MB', 1500)];
  });
}
