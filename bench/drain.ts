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

async function ourRate(rig, how, events) {
  await rig.startOurs();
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

async function redisCpu(rig) {
  const [user, system] = [await rig.info('used_cpu_user'), await rig.info('used_cpu_sys')];
  return user.map((seconds, n) => seconds + system[n]);
}

/** What draining a backlog takes. CPU time is steadier than the rate on a busy machine. */
async function costs(rig, how, events, main) {
  const worker = await rig.startOurs(main);
  const cpu = async () => [process.platform === 'linux' ? worker.cpuSeconds() : 0, ...(await redisCpu(rig))];
  const [empty] = await rig.info('used_memory');
  let before: number[];
  const seconds = await rig.drain(rig[how], events, async () => {
    before = await cpu();
  });
  const [workerUs, redisUs] = (await cpu()).map((after, n) => ((after - before[n]) * 1e6) / events.length);
  await rig.expectRecount(events, ['all', 'yesterday']);
  const orders = new Set(events.map(({ orderId }) => orderId)).size;
  return {
    rate: events.length / seconds,
    workerUs,
    redisUs,
    bytes: ((await rig.usedWithoutJobs()) - empty) / orders,
  };
}

/** One pair: this build's worker and another's drain the same backlog. They take turns to go first. */
async function pair({ scale, number, progress }, otherMain, settings) {
  const builds = Object.entries({ ours: MAIN, other: otherMain });
  const figures = [];
  for (const { name, how, count } of BACKLOGS) {
    const [events, found] = [orderEvents(count * scale, number), {}];
    for (const [build, main] of number % 2 ? builds : builds.toReversed())
      found[build] = await withRig((rig) => costs(rig, how, events, main), spawnRedis(settings));
    const { ours, other } = found;
    progress(`${name}, ${(ours.rate / other.rate).toFixed(3)}`);
    const compared = (what, field, unit) => [
      { name: `${name}: ${what}`, value: ours[field], unit },
      ratio(`${name}: ${what}, against the other`, ours[field] / other[field]),
    ];
    figures.push(
      rate(`${name}: this build`, ours.rate),
      rate(`${name}: the other build`, other.rate),
      ratio(`${name}: this against the other`, ours.rate / other.rate),
      ...(other.workerUs > 0 ? compared("worker's CPU per event", 'workerUs', 'µs') : []),
      ...compared("Redis's CPU per event", 'redisUs', 'µs'),
      ...(how === 'batched' ? compared('memory per order', 'bytes', 'B') : []),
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
  await rig.startOurs();
  const before = await redisCpu(rig);
  await rig.drain(rig[how], events);
  const after = await redisCpu(rig);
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
