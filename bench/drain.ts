import { spawnCluster, spawnRedis } from '../test/support/servers.js';
import { peerRate, pipelineRate } from './peers.js';
import { withRig } from './rig.js';
import { orderEvents } from './workload.js';

const BATCHED = 300_000;
const SINGLE = 40_000;

const rate = (name, value) => ({ name, value, unit: 'events/s' });
const ratio = (name, value, must, aim) => ({
  name,
  value,
  unit: '×',
  target: must && { better: 'higher', must, aim },
});

async function ourRate(rig, how, events) {
  await rig.startOurs();
  const seconds = await rig.drain(rig[how], events);
  await rig.expectRecount(events);
  return events.length / seconds;
}

async function sideBySide({ scale, number, progress }, settings) {
  const [many, few] = [BATCHED, SINGLE].map((count) => orderEvents(count * scale, number));
  const plain = await peerRate('plain', few, progress, settings);
  progress('ordertally, one event per job');
  const single = await withRig((rig) => ourRate(rig, 'oneByOne', few), spawnRedis(settings));
  progress('ordertally, batched');
  const batched = await withRig((rig) => ourRate(rig, 'batched', many), spawnRedis(settings));
  return { many, few, plain, single, batched };
}

export async function drainSection(run) {
  const { many, few, plain, single, batched } = await sideBySide(run, []);
  const ranked = await peerRate('redis-rank', few.slice(0, few.length / 2), run.progress);
  return [
    rate('ordertally, batched', batched),
    rate('ordertally, one event per job', single),
    rate('plain worker', plain),
    rate('redis-rank worker', ranked),
    rate('pipelined ZINCRBY, no queue', await pipelineRate(many)),
    ratio('batched, against the plain worker', batched / plain, 4, 10),
    ratio('batched, against redis-rank', batched / ranked, 10, 25),
    ratio('one event per job, against the plain worker', single / plain, 0.9, 1.2),
  ];
}

export async function appendOnlySection(run) {
  const { plain, single, batched } = await sideBySide(run, ['--appendonly', 'yes']);
  return [
    rate('ordertally, batched', batched),
    rate('ordertally, one event per job', single),
    rate('plain worker', plain),
    ratio('batched, against the plain worker', batched / plain),
    ratio('one event per job, against the plain worker', single / plain),
  ];
}

/** Redis's CPU time per event on each master, the busiest first. */
async function cpuPerEvent(rig, how, events) {
  const cpu = async () => {
    const [user, system] = [await rig.info('used_cpu_user'), await rig.info('used_cpu_sys')];
    return user.map((seconds, n) => seconds + system[n]);
  };
  await rig.startOurs();
  const before = await cpu();
  await rig.drain(rig[how], events);
  const after = await cpu();
  await rig.expectRecount(events);
  return after.map((seconds, n) => ((seconds - before[n]) * 1e6) / events.length).sort((a, b) => b - a);
}

export async function clusterSection({ scale, number, progress }) {
  const figures = [];
  for (const [name, how, count] of [
    ['batched', 'batched', BATCHED / 2],
    ['one event per job', 'oneByOne', SINGLE / 2],
  ]) {
    progress(name);
    const events = orderEvents(count * scale, number);
    const [alone] = await withRig((rig) => cpuPerEvent(rig, how, events));
    const nodes = await withRig((rig) => cpuPerEvent(rig, how, events), spawnCluster());
    figures.push(
      { name: `${name}: Redis CPU per event, one server`, value: alone, unit: 'µs' },
      ...['busiest', 'middle', 'idlest'].map((which, n) => ({
        name: `${name}: ${which} of three nodes`,
        value: nodes[n],
        unit: 'µs',
      })),
    );
  }
  return figures;
}
