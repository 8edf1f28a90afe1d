import { cpus } from 'node:os';
import { Command } from 'commander';
import { table, wholeNumber } from '../cli/terminal.js';
import { appendOnlySection, clusterSection, drainSection } from './drain.js';
import { percentile } from './figure.js';
import { growthSection } from './growth.js';
import { importSection } from './import.js';
import { latencySection } from './latency.js';
import { readSection } from './reads.js';
import { withRig } from './rig.js';
import { rowSection } from './rows.js';
import { sessionSection } from './sessions.js';
import { voteSection } from './votes.js';

const SECTIONS = {
  drain: drainSection,
  growth: growthSection,
  latency: latencySection,
  reads: readSection,
  'append-only': appendOnlySection,
  cluster: clusterSection,
  votes: voteSection,
  sessions: sessionSection,
  rows: rowSection,
  import: importSection,
};

const program = new Command('npm run bench --')
  .option(
    '--only <names>',
    `some of ${Object.keys(SECTIONS)}`,
    (text) => text.split(','),
    Object.keys(SECTIONS),
  )
  .option('--runs <n>', 'runs to take the median of', wholeNumber, 5)
  .option('--quick', 'one run at a tenth of the size: shows that all works, and measures little')
  .parse();
const { only, quick, runs: wanted } = program.opts();
const [scale, runs] = quick ? [0.1, 1] : [1, wanted];
for (const name of only) if (!(name in SECTIONS)) program.error(`There is no section "${name}"`);

const round = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 });

function verdict(value, { better, must, aim }) {
  const meets = (bound) => (better === 'higher' ? value >= bound : value <= bound);
  return aim !== undefined && meets(aim) ? 'aim met' : meets(must) ? 'met' : 'MISSED';
}

function summary(figures) {
  const rows = [...new Set(figures.map(({ name }) => name))].map((name) => {
    const own = figures.filter((figure) => figure.name === name);
    const values = own.map(({ value }) => value);
    const [{ unit, target }, median] = [own[0], percentile(values, 0.5)];
    const range = `${round(Math.min(...values))} to ${round(Math.max(...values))}`;
    const bounds = [target?.must, target?.aim].map((bound) => (bound === undefined ? '' : round(bound)));
    return [name, round(median), unit, range, ...bounds, target && !quick ? verdict(median, target) : ''];
  });
  return table(['Measure', 'Median', 'Unit', 'Range', 'Must', 'Aim', ''], rows, ['Median', 'Must', 'Aim']);
}

const [server] = await withRig(({ onMasters }) => onMasters((node) => node.info('server')));
const redis = /redis_version:(\S+)/.exec(server)[1];
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}, Redis ${redis}; medians of ${runs}`,
);
for (const name of only) {
  const figures = [];
  // A section that takes the number of runs makes them all itself.
  const calls = SECTIONS[name].length > 1 ? 1 : runs;
  for (let number = 1; number <= calls; number++) {
    const progress = (step) => console.error(`  ${name} ${number}/${calls}: ${step}`);
    figures.push(...(await SECTIONS[name]({ scale, number, progress }, runs)));
  }
  console.log(`\n${name}\n${summary(figures)}\n`);
}
