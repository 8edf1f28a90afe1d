import { spawnRedis } from '../../support/servers.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';

const purchase = (sellerId: string, more = {}) => ({
  type: 'purchase',
  sellerId,
  orderId: 'poison',
  occurredAt: '2024-07-01T12:00:00Z',
  lines: [{ productId: 'p1', quantity: 1, amount: 100 }],
  ...more,
});
const LARGE = 'x'.repeat(5 * 2 ** 20);

/** A job's stored text, and the reason it must fail with. */
const UNUSABLE: [string, RegExp][] = [
  ['{"type":"purchase",', /not JSON/],
  [JSON.stringify(purchase('s1', { note: LARGE })), /larger than 4 MB/],
  [LARGE, /larger than 4 MB/],
  [JSON.stringify(Array(1001).fill(purchase('s1'))), /more than 1000 events/],
  ['null', /must be a JSON object/],
];

/** A key that the event writes, among others. The ids are words that Redis uses to refuse a command. */
const MISTYPED = [
  ['seller:rank:BUSY', purchase('BUSY')],
  ['seller:rank:OOM:20240701:revenue', purchase('OOM')],
  ['article:LOADING', { type: 'article.post', articleId: 'LOADING', user: 'u', title: 'T', link: 'L' }],
  ['cart:READONLY', { type: 'cart.set', token: 'READONLY', item: 'p1', count: 1 }],
] as const;

export const poison: Scenario = {
  name: 'poison',
  async run(trial) {
    const rig = await new Rig(trial, trial.own(await spawnRedis()).url).start();
    const { redis } = rig.store;
    const queue = rig.store.queue('purchase');
    const events = trial.size(2000, 10_000);

    for (const [text, reason] of UNUSABLE) {
      await rig.load.during(events, async () => {
        // No client stores anything but JSON, so the job is held back and its text replaced.
        const job = await queue.add('purchase', {}, { delay: 3_600_000 });
        await redis.hset(queue.toKey(job.id), 'data', text);
        await job.promote();
        const found = await rig.until(() => redis.hget(queue.toKey(job.id), 'failedReason'));
        trial.require(reason.test(found), `expected ${reason}, and the job failed with: ${found}`);
      });
    }

    for (const [key, event] of MISTYPED) {
      await redis.rpush(key, 'foreign');
      // Sent in the same turn as good events, so that it shares their job.
      const [receipt] = await Promise.all([rig.client.send(event), rig.load.burst(events)]);
      const [refusal] = (await receipt.wait(60_000)).rejected;
      trial.require(/WRONGTYPE/.test(refusal?.reason), `${key}: the job ended with ${refusal?.reason}`);
      const id = key.match(/[A-Z]+/)[0];
      const written = (await redis.keys(`*${id}*`)).filter((other) => other !== key);
      for (const index of ['score:', 'time:', 'recent:']) {
        written.push(...(await redis.zrange(index, '0', '-1')).filter((member) => member.includes(id)));
      }
      trial.require(written.length === 0, `${key}: half applied, to ${written}`);
    }

    await rig.verify(UNUSABLE.length + MISTYPED.length);
    trial.notes.push(`${UNUSABLE.length} unusable jobs and ${MISTYPED.length} keys of the wrong type`);
  },
};
