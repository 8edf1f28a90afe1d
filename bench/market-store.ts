import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { spawnRedis, tempFolder } from '../test/support/servers.js';
import { until } from '../test/support/until.js';
import { percentile, timed } from './figure.js';
import { withRig } from './rig.js';

const DAY = 86_400_000;
const CATEGORIES = 800;
const COUNTRIES = 20;

/** Each seller's number of products: the first has a tenth of them all. */
export function sellerSizes(sellers: number) {
  const rest = Math.ceil((900 * sellers) / (sellers - 1));
  return Array.from({ length: sellers }, (_, seller) => (seller === 0 ? 100 * sellers : rest));
}

/** No two sellers share a product id, which is the hardest case for `group=item`. */
export const productId = (seller: number, product: number) => `sku-${seller}-${product}`;

export const entryOf = (seller: number, product: number, shift = 0) => ({
  type: 'product.set',
  sellerId: `${seller}`,
  productId: productId(seller, product),
  name: `Product number ${product} of ${seller}`,
  parentId: productId(seller, product - (product % 4)),
  categories: [`c${(product + shift) % CATEGORIES}`],
  occurredAt: new Date().toISOString(),
});

/** Orders, and the plain sums by which the market is checked. */
export class Ledger {
  readonly units: Float64Array[];
  #orders = 0;

  constructor(
    readonly sizes: number[],
    private readonly random,
  ) {
    this.units = sizes.map((size) => new Float64Array(size));
  }

  order(seller: number, products: number[], daysAgo = 0) {
    const lines = products.map((product) => {
      const quantity = this.random.int(1, 40);
      this.units[seller][product] += quantity;
      return { productId: productId(seller, product), quantity, amount: quantity * (199 + (product % 900)) };
    });
    const occurredAt = new Date(Date.now() - daysAgo * DAY).toISOString();
    return {
      type: 'purchase',
      sellerId: `${seller}`,
      orderId: `${5e12 + this.#orders++}`,
      occurredAt,
      attributes: { country: `C${this.random.int(1, COUNTRIES)}`, channel: this.random.pick(['app', 'web']) },
      lines,
    };
  }

  /** Orders of up to `lines` lines, by which each product sells once in `every` days. */
  *history(seller: number, days = 30, every = 3, lines = 400) {
    const size = this.sizes[seller];
    for (let day = 0; day < days; day++) {
      for (let first = day % every; first < size; first += every * lines) {
        const length = Math.min(lines, Math.ceil((size - first) / every));
        yield this.order(
          seller,
          Array.from({ length }, (_, n) => first + every * n),
          day,
        );
      }
    }
  }

  /** Throws unless the market's all-time top and total are those of the sums. */
  check({ items, total }) {
    const sums = Float64Array.from(this.units.flatMap((own) => [...own].filter(Boolean)))
      .sort()
      .reverse();
    const isRight = ({ sellerId, productId: id, units }, n) =>
      units === sums[n] && units === this.units[sellerId][id.split('-')[2]];
    if (total !== sums.length || items.length === 0 || !items.every(isRight))
      throw new Error('The market is not the recount');
  }
}

/** Queues events as fast as they are applied, and waits for the last. */
export async function feed({ store }, name: string, events: Iterable<unknown>, perJob: number) {
  const queue = store.queue(name);
  const backlog = () => queue.getJobCountByTypes('waiting', 'active', 'delayed');
  let job = [];
  for (const event of events) {
    if (job.push(event) < perJob) continue;
    await queue.add(name, job);
    job = [];
    while ((await backlog()) > 12) await sleep(5);
  }
  if (job.length > 0) await queue.add(name, job);
  await until(async () => (await backlog()) === 0, 120_000);
  const [failed] = await queue.getFailed(0, 0);
  if (failed) throw new Error(`A job failed: ${failed.failedReason}`);
}

/** Runs `work` on a new Redis with the build whose command is `main`: its client, and a way to start its processes. */
export async function withBuild(main: string, work) {
  const { createClient } = await import(new URL('../shared/client/index.js', pathToFileURL(main)).href);
  const ROLLUP_DIR = tempFolder();
  return withRig(async (rig) => {
    const client = createClient({ redisUrl: rig.url, timeoutMs: 30_000 });
    const start = (name: string) => rig.start([main, 'work', name], { ROLLUP_DIR });
    return work({ ...rig, client, start, ROLLUP_DIR }).finally(() => client.close());
  }, spawnRedis()).finally(() => rmSync(ROLLUP_DIR, { recursive: true, force: true }));
}

/** The most memory that a process has had, in MB. On Linux. */
export const peakMegabytes = ({ child }) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) * 1024e-6;

/** Calls a second by some callers at once, and the p99 of their times in ms. */
export async function inUse(read, milliseconds: number, callers = 8) {
  const [times, started] = [[], performance.now()];
  const caller = async () => {
    while (performance.now() - started < milliseconds) times.push(await timed(read));
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return { rate: (1000 * times.length) / (performance.now() - started), p99: percentile(times, 0.99) };
}
