import { setTimeout as sleep } from 'node:timers/promises';
import { spawnRedis } from '../../support/servers.js';
import type { Member } from '../crew.js';
import { FLEET, Rig } from '../rig.js';
import type { Scenario } from '../trial.js';

const RESUME_MS = 15_000;
const SHUTDOWN_MS = 25_000;
const VICTIMS = ['purchase', 'vote', 'scheduler', 'follow', 'session', 'purchase', 'purchase', 'delist'];

/**
 * Stops a worker at a moment when it holds a job, as a fault that finds it idle proves little. Gives its jobs,
 * or none if it has taken none in time.
 */
async function stopMidJob(rig: Rig, worker: Member, timeoutMs: number) {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(2)) {
    const late = Date.now() > deadline;
    if (!late && (await rig.heldBy(worker)).length === 0) continue;
    worker.child.kill('SIGSTOP');
    // What it sent last may still be on its way.
    await sleep(20);
    const held = await rig.heldBy(worker);
    if (late || held.length > 0) return held;
    worker.child.kill('SIGCONT');
  }
}

const leader = async (rig: Rig) => {
  const owner = await rig.until(() => rig.store.redis.get(rig.store.keyspace.internal('leader')));
  const schedulers = rig.crew.living('scheduler');
  return schedulers.find(({ pid }) => owner.endsWith(`:${pid}`)) ?? schedulers[0];
};

export const kills: Scenario = {
  name: 'kills',
  async run(trial) {
    const [events, count] = trial.size([16_000, 4], [1_000_000, 100]);
    const rig = await new Rig(trial, trial.own(await spawnRedis()).url).start([...FLEET, 'scheduler']);
    const resumptions: Promise<number>[] = [];
    let schedulers = 0;

    for (let n = 0; n < count; n++) {
      trial.say(`kill ${n + 1} of ${count}`);
      const name = VICTIMS[n % VICTIMS.length];
      const victim = name === 'scheduler' ? await leader(rig) : trial.random.pick(rig.crew.living(name));
      await rig.load.during(events / count, async () => {
        if (name === 'scheduler') schedulers++;
        else await stopMidJob(rig, victim, 1000);
        const killedAt = Date.now();
        await rig.crew.end(victim, 'SIGKILL');
        const held = name === 'scheduler' ? [] : await rig.heldBy(victim);
        const resumed = rig.takenOver(held).then(() => Date.now() - killedAt);
        if (held.length > 0) resumptions.push(resumed.catch(() => Number.POSITIVE_INFINITY));
        await rig.crew.start(name);
      });
    }

    const longest = Math.max(0, ...(await Promise.all(resumptions)));
    trial.require(resumptions.length > 0, 'no kill landed in the middle of a job');
    // The short form shares its machine with other tests, so it is not timed.
    trial.require(trial.options.short || longest <= RESUME_MS, `jobs resumed only after ${longest} ms`);
    await rig.verify();
    trial.notes.push(
      `${count} SIGKILLs: ${schedulers} of the scheduler, ${resumptions.length} in the middle of a job`,
      `jobs resumed within ${(longest / 1000).toFixed(1)} s`,
      `${(await rig.failedJobs()).length} jobs failed`,
    );
  },
};

export const scaling: Scenario = {
  name: 'scaling',
  async run(trial) {
    const rig = await new Rig(trial, trial.own(await spawnRedis()).url).start();
    const times: number[] = [];
    async function retire(worker: Member) {
      await stopMidJob(rig, worker, 1000);
      const askedAt = Date.now();
      const ended = rig.crew.end(worker, 'SIGTERM');
      worker.child.kill('SIGCONT');
      const { status, stdout } = await ended;
      times.push(Date.now() - askedAt);
      trial.require(status === 0, `${worker.name} ended with status ${status}`);
      trial.require(
        (await rig.heldBy(worker)).length === 0,
        `${worker.name} left jobs unfinished:\n${stdout}`,
      );
    }

    for (const wanted of trial.size([3, 0, 1], [4, 1, 6, 0, 3, 1])) {
      trial.say(`scaling to ${wanted} purchase workers`);
      const workers = trial.random.shuffle(rig.crew.living('purchase'));
      const [other] = rig.crew.living(trial.random.pick(['vote', 'follow', 'session']));
      const more = Array(Math.max(0, wanted - workers.length)).fill('purchase');
      await rig.load.during(trial.size(4000, 20_000), () =>
        Promise.all([rig.start([...more, other.name]), ...[other, ...workers.slice(wanted)].map(retire)]),
      );
    }

    const longest = Math.max(...times);
    trial.require(trial.options.short || longest <= SHUTDOWN_MS, `a shutdown took ${longest} ms`);
    await rig.verify();
    trial.notes.push(`${times.length} SIGTERMs`, `longest shutdown ${(longest / 1000).toFixed(1)} s`);
  },
};

export const freeze: Scenario = {
  name: 'freeze',
  async run(trial) {
    const env = trial.size({}, { STUCK_AFTER: '10s' });
    const { url } = trial.own(await spawnRedis());
    const rig = await new Rig(trial, url, { env }).start([...FLEET, 'scheduler']);
    const [frozen, other] = rig.crew.living('purchase');
    const scheduler = await leader(rig);
    const events = trial.size(5000, 40_000);

    const held = await rig.load.during(events, () => stopMidJob(rig, frozen, 60_000));
    trial.require(held.length > 0, 'the worker was never stopped in the middle of a job');
    scheduler.child.kill('SIGSTOP');
    trial.say('waiting for the locks to run out');
    await rig.load.during(events, () => Promise.all([rig.takenOver(held), sleep(trial.size(0, 15_000))]));

    // It wakes alone and to a backlog, with stale work in hand and no progress for longer than STUCK_AFTER.
    await rig.crew.end(other, 'SIGTERM');
    await rig.load.burst(events);
    for (const { child } of [frozen, scheduler]) child.kill('SIGCONT');
    await scheduler.printed(/lost the lead/);
    await rig.verify();
    trial.notes.push(
      `a worker and the leading scheduler stopped past their locks; jobs held: ${held.length}`,
    );
  },
};
