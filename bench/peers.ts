import { spawnRedis } from '../test/support/servers.js';
import { bestOf } from './figure.js';
import { withRig } from './rig.js';
import { orderEvents } from './workload.js';

const CONCURRENCIES = [10, 50, 100, 200, 500];
const best = new Map();

/** Events a second through a peer, one event per job. */
function rateAt(boards, concurrency, events, settings) {
  return withRig(async (rig) => {
    await rig.startPeer({ BOARDS: boards, CONCURRENCY: `${concurrency}` });
    return events.length / (await rig.drain(rig.oneByOne, events));
  }, spawnRedis(settings));
}

/** A peer's rate at its best concurrency, which is found once. `boards` is `plain` or `redis-rank`. */
export async function peerRate(boards, events, { scale, progress }, settings = []) {
  if (!best.has(boards)) {
    const sample = orderEvents(Math.ceil(events.length / 4), 0);
    progress(`trying ${boards} at concurrency ${CONCURRENCIES.join(', ')}`);
    best.set(
      boards,
      await bestOf(CONCURRENCIES, scale, (concurrency) => rateAt(boards, concurrency, sample, [])),
    );
  }
  progress(`${boards} at concurrency ${best.get(boards)}`);
  return rateAt(boards, best.get(boards), events, settings);
}

/** The ceiling: one pipelined ZINCRBY per event, with no queue. */
export function pipelineRate(events) {
  return withRig(async ({ store }) => {
    const started = performance.now();
    const lane = async (first) => {
      for (let from = first; from < events.length; from += 2000) {
        const pipeline = store.redis.pipeline();
        for (const { sellerId, lines } of events.slice(from, from + 1000)) {
          pipeline.zincrby(`seller:rank:${sellerId}`, lines[0].quantity, lines[0].productId);
        }
        await pipeline.exec();
      }
    };
    await Promise.all([lane(0), lane(1000)]);
    return events.length / ((performance.now() - started) / 1000);
  });
}
