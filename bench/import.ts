import { deepStrictEqual } from 'node:assert';
import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from '../shared/client/index.js';
import { MAIN, spawnNode } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis, tempFolder } from '../test/support/servers.js';
import type { Figure, Run, Section } from './figure.js';

const [SELLERS, PRODUCTS] = [100, 1000];
const YEAR_START = Date.UTC(2024, 0, 1);
const FLAGS =
  '--order Order --seller Seller --product SKU --name Name --quantity Qty --price Price --time Date';
const PRINT_PEAK = "process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))";

/** Writes a year of one-line orders, the most orders that so many rows can hold, and gives their recount. */
function writeOrders(path: string, rows: number, seed: number) {
  const random = seeded(seed);
  const recount = Array.from({ length: SELLERS }, () => new Map<string, [units: number, revenue: number]>());
  writeFileSync(path, 'Order,Seller,SKU,Name,Qty,Price,Date\n');
  let text = '';
  for (let row = 0; row < rows; row++) {
    const [seller, product] = [random.int(0, SELLERS - 1), random.logUniform(PRODUCTS)];
    const [quantity, cents] = [random.int(1, 5), 99 + product * 7];
    const time = new Date(YEAR_START + (row / rows) * 365 * 86_400_000).toISOString().slice(0, 19);
    const price = (cents / 100).toFixed(2);
    text += `${5e12 + row},s${seller},p${product},"Product ${product}, boxed",${quantity},${price},${time}\n`;
    const [units, revenue] = recount[seller].get(`p${product}`) ?? [0, 0];
    recount[seller].set(`p${product}`, [units + quantity, revenue + quantity * cents]);
    if (text.length > 1e6) {
      appendFileSync(path, text);
      text = '';
    }
  }
  appendFileSync(path, text);
  return recount;
}

async function checkRankings(redisUrl: string, recount: ReturnType<typeof writeOrders>) {
  const client = createClient({ redisUrl });
  try {
    for (const [seller, expected] of recount.entries()) {
      const { items } = await client.top(`s${seller}`, { limit: PRODUCTS });
      deepStrictEqual(new Map(items.map((item) => [item.productId, [item.units, item.revenue]])), expected);
    }
  } finally {
    await client.close();
  }
}

/** From the command's start until every order is applied, with one worker and an empty Redis. */
async function measure(rows: number, seed: number, main = MAIN) {
  const folder = tempFolder();
  const redis = await spawnRedis();
  let worker: ReturnType<typeof spawnNode> | undefined;
  try {
    const [path, env] = [join(folder, 'orders.csv'), { REDIS_URL: redis.url }];
    const recount = writeOrders(path, rows, seed);
    worker = spawnNode([main, 'work', 'purchase'], env);
    await worker.printed(/"msg":"started"/);
    const command = [main, 'import', path, ...FLAGS.split(' '), '--time-zone', 'Europe/Berlin', '--wait'];
    const start = performance.now();
    const { status, stderr } = await spawnNode(
      [`--import=data:text/javascript,${PRINT_PEAK}`, ...command],
      env,
    ).ended;
    const seconds = (performance.now() - start) / 1000;
    if (status !== 0) throw new Error(`The import ended with status ${status}: ${stderr}`);
    await checkRankings(redis.url, recount);
    return { seconds, megabytes: (Number(/peak (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6 };
  } finally {
    await worker?.stop();
    await redis.stop();
    rmSync(folder, { recursive: true });
  }
}

export const importSection: Section = async ({ scale, number, progress }) => {
  const rows = Math.round(1_000_000 * scale);
  const label = `${rows.toLocaleString('en')} rows`;
  progress(`importing a quarter of ${label}`);
  const quarter = await measure(Math.round(rows / 4), number);
  progress(`importing ${label}`);
  const full = await measure(rows, number);
  return [
    {
      name: `import of ${label}, until applied`,
      value: full.seconds,
      unit: 's',
      target: { better: 'lower', must: 60 },
    },
    {
      name: "importer's peak memory",
      value: full.megabytes,
      unit: 'MB',
      target: { better: 'lower', must: 600 },
    },
    {
      name: 'import time per row, against a quarter-size file',
      value: full.seconds / (4 * quarter.seconds),
      unit: '×',
      target: { better: 'lower', must: 1.3, aim: 1 },
    },
  ];
};

/** The same file through another build's importer and worker, and through this one's. */
export async function importPair({ scale, number, progress }: Run, otherMain: string): Promise<Figure[]> {
  const rows = Math.round(1_000_000 * scale);
  progress('the other build');
  const other = await measure(rows, number, otherMain);
  progress('this build');
  const ours = await measure(rows, number);
  return [
    { name: 'import, the other build', value: other.seconds, unit: 's' },
    { name: 'import, this build', value: ours.seconds, unit: 's' },
    {
      name: 'times faster',
      value: other.seconds / ours.seconds,
      unit: '×',
      target: { better: 'higher', must: 1.8, aim: 3 },
    },
    { name: "this importer's peak memory", value: ours.megabytes, unit: 'MB' },
  ];
}
