import { MAIN } from '../test/support/processes.js';
import { spawnCluster, spawnRedis } from '../test/support/servers.js';
import { peerRate, pipelineRate } from './peers.js';
import { withRig } from './rig.js';
import { orderEvents } from './workload.js';

const BATCHED = 300_000;
const SINGLE = 40_000;
const APPEND_ONLY = ['--appendonly', 'yes'];
/** Halved, for the sections that drain each backlog more than once. */
const BACKLOGS = [
  { name: 'batched', how: 'batched', count: BATCHED / 2 },
  { name: 'one event per job', how: 'oneByOne', count: SINGLE / 2 },
];

const rate = (name, value) => ({ name, value, unit: 'events/s' });
const ratio = (name, value, must, aim) => ({
  name,
  value,
  unit: '×',
  target: must && { better: 'higher', must, aim },
});

async function ourRate(rig, how, events, main = MAIN) {
  await rig.startOurs(main);
  const seconds = await rig.drain(rig[how], events);
  await rig.expectRecount(events);
  return events.length / seconds;
}

async function sideBySide({ scale, number, progress }, settings) {
  const [many, few] = [BATCHED, SINGLE].map((count) => orderEvents(count * scale, number));
  const plain = await peerRate('plain', few, { scale, progress }, settings);
  progress('ordertally, one event per job');
  const single = await withRig((rig) => ourRate(rig, 'oneByOne', few), spawnRedis(settings));
  progress('ordertally, batched');
  const batched = await withRig((rig) => ourRate(rig, 'batched', many), spawnRedis(settings));
  return { many, few, plain, single, batched };
}

export async function drainSection(run) {
  const { many, few, plain, single, batched } = await sideBySide(run, []);
  const ranked = await peerRate('redis-rank', few.slice(0, few.length / 2), run);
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
  const { plain, single, batched } = await sideBySide(run, APPEND_ONLY);
  return [
    rate('ordertally, batched', batched),
    rate('ordertally, one event per job', single),
    rate('plain worker', plain),
    ratio('batched, against the plain worker', batched / plain),
    ratio('one event per job, against the plain worker', single / plain),
  ];
}

/** One pair: this build's worker and another's drain the same backlog. They take turns to go first. */
async function pair({ scale, number, progress }, otherMain, settings) {
  const builds = Object.entries({ ours: MAIN, other: otherMain });
  const figures = [];
  for (const { name, how, count } of BACKLOGS) {
    const events = orderEvents(count * scale, number);
    const rates = {};
    for (const [build, main] of number % 2 ? builds : builds.toReversed()) {
      rates[build] = await withRig((rig) => ourRate(rig, how, events, main), spawnRedis(settings));
    }
    progress(`${name}, ${(rates.ours / rates.other).toFixed(3)}`);
    figures.push(
      rate(`${name}: this build`, rates.ours),
      rate(`${name}: the other build`, rates.other),
      ratio(`${name}: this against the other`, rates.ours / rates.other),
    );
  }
  return figures;
}

/** The sections that can compare this build with the one whose command is `otherMain`. */
export const comparisons = (otherMain) => ({
  drain: (run) => pair(run, otherMain, []),
  'append-only': (run) => pair(run, otherMain, APPEND_ONLY),
});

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
  for (const { name, how, count } of BACKLOGS) {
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
