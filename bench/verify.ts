import { fleetKeys, sellerKeys } from '../shared/rankings/keys.js';
import { OrderWriter } from '../shared/rankings/write/writer.js';
import { MAIN, spawnNode } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { atMost, type Figure, type Section, timed } from './figure.js';
import { withRig } from './rig.js';
import { SELLERS } from './workload.js';

const [PRODUCTS, DAYS, BATCH] = [2000, 30, 25_000];
const START = Date.UTC(2024, 0, 1);
const PRINT_PEAK = "process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))";

/** Writes one-line orders over 30 days, numbered from `from` to before `to`, without the queue. */
async function fill(store, sellers: number, from: number, to: number, seed: number) {
  const { int, logUniform } = seeded(seed + from);
  const writer = new OrderWriter(store, { defaultZone: 'UTC' });
  for (let first = from; first < to; first += BATCH) {
    const events = Array.from({ length: Math.min(BATCH, to - first) }, (_, n) => {
      const [product, quantity] = [logUniform(PRODUCTS), int(1, 3)];
      return {
        type: 'purchase',
        sellerId: `${int(1, sellers)}`,
        orderId: `${5e12 + (first + n) * 37}`,
        occurredAt: START + int(0, DAYS * 86_400_000 - 1),
        lines: [{ productId: `product_${product}`, quantity, amount: quantity * (199 + product * 5) }],
      };
    });
    await writer.handle(events, Date.now());
  }
}

/** The whole command, its start included. */
async function verify(url: string, orders: number) {
  const started = performance.now();
  const args = [`--import=data:text/javascript,${PRINT_PEAK}`, MAIN, 'verify', '--json'];
  const { status, stdout, stderr } = await spawnNode(args, { REDIS_URL: url }).ended;
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0 || JSON.parse(stdout).orders !== orders)
    throw new Error(`verify ended with status ${status}: ${stderr}${stdout.slice(-300)}`);
  return { seconds, megabytes: (Number(/peak (\d+)/.exec(stderr)[1]) * 1024) / 1e6 };
}

/** The longest that an order of seller 1 takes, one after another, while `goOn` holds. */
async function longestOrderMs({ client }, name: string, goOn: (sent: number) => boolean) {
  let longest = 0;
  for (let n = 0; goOn(n); n++) {
    const lines = [{ productId: 'product_1', quantity: 1 }];
    const sent = () => client.send({ type: 'purchase', sellerId: '1', orderId: `${name}${n}`, lines });
    longest = Math.max(longest, await timed(async () => (await sent()).wait()));
  }
  return longest;
}

/** Sells the best seller throughout a scheduled check, which must find the one fault in that product's figure. */
async function delays(rig): Promise<Figure[]> {
  const { redis, keyspace } = rig.store;
  await rig.startOurs();
  await longestOrderMs(rig, 'warm', (sent) => sent < 5);
  const idle = await longestOrderMs(rig, 'idle', (sent) => sent < 100);
  await redis.zincrby(sellerKeys(keyspace, '1').leaderboard, 1, 'product_1');
  await redis.hset(fleetKeys(keyspace).rounds, { at: 0, turn: 0 });
  const scheduler = await rig.start([MAIN, 'work', 'scheduler']);
  let found = false;
  void scheduler.printed(/"differences":1,.*product_1.*figures differ/, 300_000).then(
    () => (found = true),
    () => {},
  );
  const deadline = performance.now() + 300_000;
  const longest = await longestOrderMs(rig, 'busy', () => !found && performance.now() < deadline);
  if (!found) throw new Error('The scheduled verify did not report the one fault');
  return [
    atMost('longest delay of an order during a scheduled verify', longest, 'ms', 1000),
    atMost('longest delay of an order with no verify', idle, 'ms'),
  ];
}

export const verifySection: Section = async ({ scale, number, progress }) => {
  const [orders, figures]: [number, Figure[]] = [1_000_000 * scale, []];
  for (const sellers of [SELLERS * scale, 1]) {
    const [server, label] = [spawnRedis(), sellers === 1 ? 'one seller' : `${sellers} sellers`];
    await withRig(async (rig) => {
      const { store, onMasters, longestCommandMs } = rig;
      const { url } = await server;
      progress(`verifying ${orders} orders of ${label}`);
      await fill(store, sellers, 0, orders / 4, number);
      const quarter = await verify(url, orders / 4);
      await fill(store, sellers, orders / 4, orders, number);
      await onMasters((node) => node.slowlog('RESET'));
      const { seconds, megabytes } = await verify(url, orders);
      figures.push(
        {
          name: `verify, ${label}`,
          value: orders / seconds,
          unit: 'orders/s',
          target: { better: 'higher', must: 50_000 },
        },
        {
          name: `peak memory, ${label}`,
          value: megabytes,
          unit: 'MB',
          target: { better: 'lower', must: 300 },
        },
        {
          name: `time per order against a quarter as many, ${label}`,
          value: seconds / (4 * quarter.seconds),
          unit: '×',
          target: { better: 'lower', must: 1.3 },
        },
        { name: `longest command, ${label}`, value: await longestCommandMs(), unit: 'ms' },
      );
      if (sellers === 1) figures.push(...(await delays(rig)));
    }, server);
  }
  return figures;
};
