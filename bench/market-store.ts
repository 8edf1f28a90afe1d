import { setTimeout as sleep } from 'node:timers/promises';
import { writeEntry } from '../shared/rankings/catalogue/entry.js';
import { allTimeBoards, dayBoard, dayKey, sellerKeys } from '../shared/rankings/keys.js';
import { registerSellers } from '../shared/rankings/sellers/sellers.js';
import { MAIN, spawnNode } from '../test/support/processes.js';
import { until } from '../test/support/until.js';

const DAY = 86_400_000;
const DAYS = 30;
/** A product sells on every third day. */
const EVERY = 3;
const LINES = 400;
const CATEGORIES = 50;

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
  categories: [`c${(product + shift) % CATEGORIES}`, `aisle${seller % 5}`],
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
      lines,
    };
  }

  *history(seller: number) {
    const size = this.sizes[seller];
    for (let day = 0; day < DAYS; day++) {
      for (let first = day % EVERY; first < size; first += EVERY * LINES) {
        const length = Math.min(LINES, Math.ceil((size - first) / EVERY));
        yield this.order(
          seller,
          Array.from({ length }, (_, n) => first + EVERY * n),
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

/** Stores a seller's boards, totals and catalogue as the workers would, less the orders, in a tenth of their time. */
export async function storeDirectly(store, ledger: Ledger, seller: number) {
  const keys = sellerKeys(store.keyspace, `${seller}`);
  const calls = [['hset', keys.meta, 'open', 1, 'zone', 'UTC', 'epoch', 1, 'counted', 1]];
  const allTime = { units: new Map(), revenue: new Map() };
  const categories = new Map();
  const add = (sums, id, value) => sums.set(id, (sums.get(id) ?? 0) + value);
  for (const { occurredAt, lines } of ledger.history(seller)) {
    const day = Math.floor(Date.parse(occurredAt) / DAY);
    const addTotal = (name, value) =>
      calls.push(['hincrby', `${keys.base}:totals`, `${dayKey(day)}:${name}`, value]);
    calls.push(['zadd', `${keys.base}:days`, Math.floor(Date.now() / 1000), dayKey(day)]);
    addTotal('orders', 1);
    for (const [figure, field] of [
      ['units', 'quantity'],
      ['revenue', 'amount'],
    ] as const) {
      const call = ['zadd', dayBoard(keys, day, figure)];
      for (const line of lines) {
        call.push(line[field], line.productId);
        add(allTime[figure], line.productId, line[field]);
      }
      calls.push(call);
      addTotal(
        figure,
        lines.reduce((sum, line) => sum + line[field], 0),
      );
    }
  }
  for (let first = 0; first < ledger.sizes[seller]; first += LINES) {
    const entries = Array.from({ length: Math.min(LINES, ledger.sizes[seller] - first) }, (_, n) =>
      entryOf(seller, first + n),
    );
    for (const figure of ['units', 'revenue'] as const) {
      calls.push([
        'zadd',
        allTimeBoards(keys, figure)[0],
        ...entries.flatMap(({ productId: id }) => [allTime[figure].get(id), id]),
      ]);
    }
    calls.push([
      'hset',
      `${keys.base}:catalogue`,
      ...entries.flatMap((entry) => [entry.productId, writeEntry({ ...entry, occurredAt: 0 })]),
    ]);
    for (const category of entries.flatMap((entry) => entry.categories)) add(categories, category, 1);
  }
  calls.push(['hset', `${keys.base}:categories`, ...[...categories].flat()]);
  await Promise.all([
    registerSellers(store, [`${seller}`]),
    ...calls.map(([command, ...args]) => store.redis.call(command, args)),
  ]);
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

/** Runs `work` with a way to start processes on one Redis, and ends them. */
export async function withProcesses(url: string, work) {
  const started = [];
  try {
    return await work(async (name: string, main = MAIN) => {
      const process = spawnNode([main, 'work', name], { REDIS_URL: url });
      started.push(process);
      await process.printed(/"msg":"started"/);
      return process;
    });
  } finally {
    await Promise.all(started.map((process) => process.stop('SIGKILL')));
  }
}
