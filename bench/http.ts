import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { MAIN } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { withRig } from './rig.js';
import { monthOfOrders, SELLERS } from './workload.js';

const BARE_ROUTE = fileURLToPath(new URL('bare-route.ts', import.meta.url));
const DAY = 86_400_000;
const CONNECTIONS = 32;
const EVENTS_PER_SECOND = 5000;
const TICK_MS = 20;

/** Answers a second. Node's own HTTP client would cost more than the bare route does. */
async function answersPerSecond(port: number, path: () => string, milliseconds: number) {
  const started = performance.now();
  let answers = 0;
  async function caller() {
    const socket = connect(port, '127.0.0.1').setNoDelay();
    const ask = () => socket.write(`GET ${path()} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    let missing = 0;
    socket.on('data', (chunk) => {
      if (missing === 0) {
        const head = chunk.toString('latin1', 0, chunk.indexOf('\r\n\r\n') + 4);
        if (!head.startsWith('HTTP/1.1 200')) return socket.destroy(new Error(`${chunk}`));
        missing = head.length + Number(/content-length: (\d+)/.exec(head)[1]);
      }
      missing -= chunk.length;
      if (missing > 0) return;
      answers++;
      if (performance.now() - started < milliseconds) ask();
      else socket.end();
    });
    ask();
    await once(socket, 'close');
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, caller));
  return answers / ((performance.now() - started) / 1000);
}

/** Sends orders at a steady rate until `signal` aborts. */
async function keepSelling(client, sellerOf: () => string, signal: AbortSignal, sent) {
  const started = performance.now();
  for (let count = 0; !signal.aborted; await sleep(TICK_MS)) {
    const due = Math.floor(((performance.now() - started) * EVENTS_PER_SECOND) / 1000) - count;
    const occurredAt = new Date().toISOString();
    const orders = monthOfOrders(due, sent.length, 0).map((order, n) => ({
      ...order,
      sellerId: sellerOf(),
      orderId: `live-${sent.length + n}`,
      occurredAt,
    }));
    count += due;
    sent.push(...orders);
    await client.send(orders);
  }
}

/** Loads once, and makes all its runs on the same processes. */
export function httpSection({ scale, progress }, runs) {
  const { logUniform } = seeded(1);
  const [any, hot] = [() => `${logUniform(SELLERS)}`, () => '0'];
  const cases = [
    { name: 'top 50 of the largest seller', writes: any, reads: hot, query: '', must: 0.7 },
    { name: 'top 50 of sellers at random', writes: any, reads: any, query: '', must: 0.7 },
    { name: '30d of a seller with all the events', writes: hot, reads: hot, query: '?period=30d', must: 0.6 },
  ];
  return withRig(async (rig) => {
    const sent = monthOfOrders(200_000 * scale, 1, Date.now() - 30 * DAY);
    await rig.startOurs();
    await rig.drain(rig.batched, sent);
    const portOf = async (args) =>
      Number((await (await rig.start(args, { PORT: '0' })).printed(/"address":"[^"]+:(\d+)"/))[1]);
    const [web, bare] = [await portOf([MAIN, 'work', 'web']), await portOf(['--import', 'tsx', BARE_ROUTE])];

    const figures = [];
    for (const { name, writes, reads, query, must } of cases) {
      progress(name);
      const selling = new AbortController();
      const sold = keepSelling(rig.client, writes, selling.signal, sent);
      const rateOf = (port) =>
        answersPerSecond(port, () => `/v1/sellers/${reads()}/top${query}`, 2000 * scale);
      // The first round only warms up.
      for (let run = 0; run <= runs; run++) {
        const [ours, theirs] = [await rateOf(web), await rateOf(bare)];
        if (run === 0) continue;
        figures.push(
          { name, value: ours, unit: 'answers/s' },
          {
            name: `${name}, against a bare route`,
            value: ours / theirs,
            unit: '×',
            target: { better: 'higher', must, aim: 1 },
          },
        );
      }
      selling.abort();
      await sold;
    }
    await rig.drained();
    await rig.expectRecount(sent, ['all']);
    return figures;
  });
}
