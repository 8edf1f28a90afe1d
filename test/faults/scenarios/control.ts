import { fileURLToPath } from 'node:url';
import { spawnNode } from '../../support/processes.js';
import { spawnProxy } from '../../support/proxy.js';
import { spawnRedis } from '../../support/servers.js';
import { Rig } from '../rig.js';
import type { Scenario, Trial } from '../trial.js';

const PLAIN_WORKER = fileURLToPath(new URL('../../../bench/plain-worker.ts', import.meta.url));

/** Puts purchases, none repeated, through the usual worker of one ZINCRBY a job. Gives the differences. */
async function runPlain(trial: Trial, faults: boolean) {
  const redis = trial.own(await spawnRedis());
  const proxy = trial.own(await spawnProxy(redis.port));
  const rig = new Rig(trial, redis.url);
  // A short lock saves waiting after a kill, but on a busy machine it is a fault in itself.
  const env = faults ? { REDIS_URL: proxy.url, LOCK_MS: '3000' } : { REDIS_URL: redis.url };
  async function start() {
    const worker = spawnNode(['--import', 'tsx', PLAIN_WORKER], env);
    trial.own({ stop: () => worker.stop('SIGKILL') });
    await worker.printed(/started/);
    return worker;
  }

  let worker = await start();
  for (let round = 0; round < trial.size(1, 5); round++) {
    const events = Array.from({ length: 1000 }, (_, n) => ({
      type: 'purchase',
      sellerId: `s${trial.random.int(1, 10)}`,
      orderId: `o${round}-${n}`,
      occurredAt: new Date().toISOString(),
      lines: [{ productId: `p${trial.random.logUniform(300)}`, quantity: 1 }],
    }));
    const cut = faults && proxy.cutReply(/zincrby/i);
    const jobs = events.map((data) => ({ name: 'purchase', data }));
    await rig.store.use(() => rig.store.queue('purchase').addBulk(jobs));
    rig.load.acknowledged.push(...events);
    if (!faults) continue;
    await cut;
    await worker.stop('SIGKILL');
    worker = await start();
  }
  return rig.compare(['all']);
}

export const controlCalm: Scenario = {
  name: 'control-calm',
  async run(trial) {
    trial.problems.push(...(await runPlain(trial, false)));
    trial.notes.push('the plain worker with no faults');
  },
};

export const controlFaults: Scenario = {
  name: 'control-faults',
  async run(trial) {
    const differences = await runPlain(trial, true);
    trial.require(differences.length > 0, 'the check passed a worker that counts twice');
    trial.notes.push('the plain worker with cuts and kills, which must differ');
  },
};
