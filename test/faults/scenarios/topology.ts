import { setTimeout as sleep } from 'node:timers/promises';
import { spawnSentinel } from '../../support/sentinel.js';
import { onServer, type SpawnedRedis, spawnCluster } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { locate, migrateSlot } from '../reshard.js';
import { Rig } from '../rig.js';
import type { Scenario } from '../trial.js';
import { workload } from '../workload.js';

const PATIENCE_MS = 90_000;

/** On loopback a replica is never behind, so a failover would have nothing to lose without this. */
const cutReplication = (master: SpawnedRedis) =>
  onServer(master.url, async (redis) => {
    await redis.call('acl', 'setuser', 'default', '-psync', '-sync');
    await redis.call('client', 'kill', 'type', 'replica');
  });

/** Leaves a busy master taking writes alone for a while. */
async function isolate(rig: Rig, master: SpawnedRedis) {
  await rig.working();
  await cutReplication(master);
  await sleep(500);
}

/** A hung master that wakes takes writes until it hears the news, and then drops them. */
const FAULTS = {
  killed: { begin: (node: SpawnedRedis) => node.kill(), end: (node: SpawnedRedis) => node.restart() },
  hung: {
    begin: (node: SpawnedRedis) => process.kill(node.pid(), 'SIGSTOP'),
    end: (node: SpawnedRedis) => process.kill(node.pid(), 'SIGCONT'),
  },
};

const replaced = (group, old: SpawnedRedis) =>
  until(async () => ![undefined, old].includes(await group.master()), PATIENCE_MS);

export const sentinel: Scenario = {
  name: 'sentinel',
  async run(trial) {
    const group = trial.own(await spawnSentinel());
    const rig = await new Rig(trial, group.url, { replicas: 1 }).start();
    const faults = trial.size(['killed'], ['killed', 'hung']);
    for (const fault of faults) {
      trial.say(`the master is ${fault}`);
      const old = await until(group.master, PATIENCE_MS);
      await until(() => group.replicated(old), PATIENCE_MS);
      await rig.load.during(trial.size(10_000, 40_000), async () => {
        await isolate(rig, old);
        await FAULTS[fault].begin(old);
        await replaced(group, old);
        await FAULTS[fault].end(old);
      });
      await rig.load.burst(4000);
    }
    await rig.verify();
    trial.notes.push(
      `master ${faults.join(', then ')}`,
      'REDIS_REPLICAS=1',
      `${rig.load.refusals} sends repeated`,
    );
  },
};

export const controlUnconfirmed: Scenario = {
  name: 'control-no-replicas',
  async run(trial) {
    const group = trial.own(await spawnSentinel());
    const rig = await new Rig(trial, group.url).start(['purchase', 'delist']);
    const next = workload(trial.random, 10, Date.now());
    const sales = () => Array.from({ length: 1000 }, next).filter(({ sellerId }) => sellerId);
    await rig.load.send(sales());
    await rig.drained();

    const old = await until(group.master, PATIENCE_MS);
    await cutReplication(old);
    await rig.load.send(sales());
    // A job still in a worker's hands would be applied on the new master.
    await rig.drained();
    await old.kill();
    await replaced(group, old);
    await rig.compare();
    trial.require(trial.tally.lostUnits > 0, 'the check missed events that were lost');
    trial.notes.push('a Sentinel failover without REDIS_REPLICAS, which must lose what no replica had');
  },
};

export const failover: Scenario = {
  name: 'cluster-failover',
  async run(trial) {
    const settings = ['--cluster-node-timeout', '3000', '--repl-diskless-sync-delay', '0'];
    const { url, nodes } = trial.own(await spawnCluster({ replicas: 1, settings }));
    const rig = await new Rig(trial, url, { replicas: 1 }).start();
    await rig.load.burst(2000);

    // A master that holds results and not the queues can lose the effect of a job that stays completed.
    const faults = [
      ['{bull}', 'killed'],
      ['{votes}', 'killed'],
      ['{bull}', 'hung'],
    ].slice(0, trial.size(1, 3));
    for (const [key, fault] of faults) {
      trial.say(`the master of ${key} is ${fault}`);
      const { master: old } = await locate(nodes, key);
      const witness = nodes.find((node) => node !== old);
      await rig.load.during(trial.size(10_000, 30_000), async () => {
        await isolate(rig, old);
        await FAULTS[fault].begin(old);
        await until(async () => (await locate(nodes, key, witness)).master !== old, PATIENCE_MS);
        // Its shard acknowledges nothing until it has a replica again.
        await FAULTS[fault].end(old);
        const following = async (redis) =>
          (await redis.info('replication')).includes('master_link_status:up');
        await until(() => onServer(old.url, following), PATIENCE_MS);
      });
      await rig.load.burst(4000);
    }
    await rig.verify();
    trial.notes.push(
      faults.map(([key, fault]) => `master of ${key} ${fault}`).join(', '),
      'REDIS_REPLICAS=1',
      `${rig.load.refusals} sends repeated`,
    );
  },
};

export const migration: Scenario = {
  name: 'slot-migration',
  async run(trial) {
    const { url, nodes } = trial.own(await spawnCluster());
    const rig = await new Rig(trial, url).start();
    await rig.load.burst(5000);
    await rig.drained();

    const sellers = Array.from({ length: trial.size(1, 4) }, () => `seller:rank:s${trial.random.int(1, 10)}`);
    const keys = [...sellers, '{bull}', '{votes}', '{sessions}'];
    let moved = 0;
    for (const key of keys) {
      trial.say(`moving the slot of ${key}`);
      await rig.load.during(trial.size(3000, 15_000), async () => {
        await sleep(trial.random.int(20, 100));
        const count = await migrateSlot(nodes, key, trial.size(100, 300));
        trial.require(count > 0, `the slot of ${key} was empty`);
        moved += count;
      });
    }
    await rig.verify();
    trial.notes.push(`${keys.length} slots with ${moved} keys moved: sellers, queues, votes, sessions`);
  },
};
