import { setTimeout as sleep } from 'node:timers/promises';
import { compareRankings } from '../test/support/compare.js';
import { settled } from '../test/support/market.js';
import { MAIN } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { recount } from '../test/support/recount.js';
import { atLeast, atMost, beside, timed } from './figure.js';
import { entryOf, feed, inUse, Ledger, withBuild } from './market-store.js';

const DAY = 86_400_000;
const DAYS = 201;
/** A product sells on every fortieth day. */
const EVERY = 40;
const LINES = 250;
const ORDERS_PER_SECOND = 1000;

const day = (daysAgo) => new Date(Date.now() - daysAgo * DAY).toISOString().slice(0, 10);
const FIRST_READS = {
  '7d': { period: '7d' },
  '30d': { period: '30d' },
  '201 days': { period: `${day(DAYS - 1)}..${day(0)}` },
  'by category': { group: 'category' },
  'by parent, 30d': { period: '30d', group: 'parent' },
  'a category': { category: 'c1' },
};

/** A read that gives up counts with the time that it took to. */
const timeOf = (read) =>
  timed(() =>
    read().catch((error) => (error.name === 'UnavailableError' ? undefined : Promise.reject(error))),
  );

function measure({ scale, progress }, main) {
  const random = seeded(1);
  const ledger = new Ledger([20_000 * scale, 200_000 * scale], random);
  return withBuild(main, async (rig) => {
    const { client, start, store } = rig;
    await Promise.all([start('purchase'), start('delist')]);
    progress(`loading ${DAYS} days${main === MAIN ? '' : ' into the other build'}`);
    const histories = ledger.sizes.map((_, seller) => [...ledger.history(seller, DAYS, EVERY, LINES)]);
    const entries = ledger.sizes.map((length, seller) =>
      Array.from({ length }, (_, product) => entryOf(seller, product)),
    );
    await Promise.all([
      feed(rig, 'purchase', histories.flat(), 10),
      feed(rig, 'delist', entries.flat(), 1000),
    ]);
    await start('rollup');
    await settled(() => client.market.currencies(), 120_000);

    progress('reading');
    await store.redis.slowlog('RESET');
    const figures = [];
    for (const [seller, size] of ledger.sizes.entries()) {
      const of = (what) => `${size.toLocaleString('en')} products: ${what}`;
      for (const [name, query] of Object.entries(FIRST_READS)) {
        figures.push(atMost(of(`first read, ${name}`), await timeOf(() => client.top(seller, query)), 'ms'));
      }
      figures.push(
        atMost(
          of('first read, a search'),
          await timeOf(() => client.products(seller, { search: 'product number 77' })),
          'ms',
        ),
      );

      const hot = async (query) => {
        await inUse(() => client.top(seller, query), 3000 * scale);
        return inUse(() => client.top(seller, query), 2000 * scale);
      };
      figures.push(atLeast(of('30d in use'), (await hot({ period: '30d' })).rate, 'reads/s'));
      let selling = true;
      const sold = (async () => {
        for (; selling; await sleep(20)) {
          const orders = Array.from({ length: ORDERS_PER_SECOND / 50 }, () =>
            ledger.order(seller, [random.logUniform(size) % size]),
          );
          histories[seller].push(...orders);
          await client.send(orders);
        }
      })();
      const { rate, p99 } = await hot({ period: '30d', category: 'c1' });
      selling = false;
      await sold;
      figures.push(
        atLeast(of('a category in use while it sells'), rate, 'reads/s'),
        atMost(of('its p99'), p99, 'ms', 100),
      );
    }
    figures.push(atMost('longest Redis command', await rig.longestCommandMs(), 'ms', 20));

    await feed(rig, 'purchase', [], 1);
    const { differences } = await compareRankings(
      client,
      recount([...histories[0], ...entries[0]]),
      ['30d'],
      { category: 'c1' },
    );
    if (differences.length > 0) throw new Error(`Not the recount: ${JSON.stringify(differences[0])}`);
    return figures;
  });
}

function mustOf({ name, value }) {
  if (name.includes('first read')) return value > 1000 ? 10 : undefined;
  return name.endsWith('30d in use') ? 0.9 : name.endsWith('while it sells') ? 0.5 : undefined;
}

/** A first read can be made only once on the same data, so this section runs once. */
export async function readSection(run, _runs, otherMain = undefined) {
  return beside(await measure(run, MAIN), otherMain ? await measure(run, otherMain) : [], mustOf);
}
