import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { table, wholeNumber } from '../cli/terminal.js';
import { buildCommit } from '../test/support/released.js';
import { backupSection } from './backup.js';
import { bodySection } from './bodies.js';
import { databaseSection } from './databases.js';
import { appendOnlySection, clusterSection, comparisons, drainSection } from './drain.js';
import { percentile } from './figure.js';
import { idleSection, startSection } from './footprint.js';
import { growthSection, yearSection } from './growth.js';
import { hookSection } from './hooks.js';
import { httpSection } from './http.js';
import { importPair, importSection } from './import.js';
import { latencySection } from './latency.js';
import { followingPair, largeFileSection, marketSection } from './market.js';
import { peopleSection } from './people.js';
import { readSection } from './reads.js';
import { withRig } from './rig.js';
import { rowSection } from './rows.js';
import { sessionSection } from './sessions.js';
import { sourceSection } from './source.js';
import { verifySection } from './verify.js';
import { voteSection } from './votes.js';

const SECTIONS = {
  drain: drainSection,
  growth: growthSection,
  year: yearSection,
  latency: latencySection,
  reads: readSection,
  http: httpSection,
  bodies: bodySection,
  databases: databaseSection,
  market: marketSection,
  'large-file': largeFileSection,
  'append-only': appendOnlySection,
  cluster: clusterSection,
  votes: voteSection,
  people: peopleSection,
  sessions: sessionSection,
  rows: rowSection,
  import: importSection,
  source: sourceSection,
  verify: verifySection,
  backup: backupSection,
  hooks: hookSection,
  idle: idleSection,
  start: startSection,
};

const program = new Command('npm run bench --')
  .argument('[sections...]', `some of ${Object.keys(SECTIONS).join(', ')}`)
  .option('--only <names>', 'the same, joined by commas', (text) => text.split(','), [])
  .option(
    '--against <build>',
    'compare drain, append-only, following, reads, market or import with a commit, or with a built folder',
  )
  .option('--runs <n>', 'runs to take the median of (default: 5, or 9 pairs with --against)', wholeNumber)
  .option('--quick', 'one run at a small size: shows that all works, and measures little')
  .parse();
const { against, quick, runs: wanted = against ? 9 : 5 } = program.opts();
const runs = quick ? 1 : wanted;

/** These shrink by the square of the scale, and would have too little left to run on at a smaller one. */
const SQUARED = ['market', 'large-file', 'people'];
const quickScaleOf = (section) => (SQUARED.includes(section) ? 0.1 : 0.02);

async function commandOf(build) {
  const folder = existsSync(build)
    ? build
    : await buildCommit(build).catch(({ message }) => program.error(message));
  const main = resolve(folder, 'dist/cli/main.js');
  return existsSync(main) ? main : program.error(`${build} is not built: it has no dist/cli/main.js`);
}

const other = against && (await commandOf(against));
const sections = other
  ? {
      ...comparisons(other),
      import: (run) => importPair(run, other),
      reads: (run, runs) => readSection(run, runs, other),
      market: (run, runs) => marketSection(run, runs, other),
      following: (run) => followingPair(run, other),
    }
  : SECTIONS;
const named = [...program.args, ...program.opts().only];
const only = named.length > 0 ? named : against ? ['drain'] : Object.keys(SECTIONS);
for (const name of only) {
  if (!(name in sections))
    program.error(`There is no section "${name}" among ${Object.keys(sections).join(', ')}`);
}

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
  const [figures, scale] = [[], quick ? quickScaleOf(name) : 1];
  // A section that takes the number of runs makes them all itself.
  const calls = sections[name].length > 1 ? 1 : runs;
  for (let number = 1; number <= calls; number++) {
    const progress = (step) => console.error(`  ${name} ${number}/${calls}: ${step}`);
    figures.push(...(await sections[name]({ scale, number, progress }, runs)));
  }
  console.log(`\n${name}\n${summary(figures)}\n`);
}
