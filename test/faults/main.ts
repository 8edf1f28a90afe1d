import { clearLine, cursorTo } from 'node:readline';
import { Command, InvalidArgumentError } from 'commander';
import { SCENARIOS } from './scenarios/index.js';
import { Trial } from './trial.js';
import { WORKS } from './works/index.js';

const NAMES = SCENARIOS.map(({ name }) => name);
const PROBLEMS_SHOWN = 10;

function parseSeed(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of up to 9 digits.');
  return Number(text);
}

const someOf = (known: string[]) => (text: string) => {
  const names = text.split(',');
  if (names.every((name) => known.includes(name))) return names;
  throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
};

const { short, seed, only, works } = new Command('npm run faults --')
  .description('Runs real processes under faults, and compares the results with a recount.')
  .option('--short', 'few events and few faults of each kind', false)
  .option('--seed <n>', 'decides the events and the choice of faults', parseSeed, 1)
  .option('--only <names>', 'scenarios to run, with commas between', someOf(NAMES), NAMES)
  .option('--works <names>', 'what the steps- scenarios interrupt', someOf(Object.keys(WORKS)))
  .parse()
  .opts();

// Exiting runs the handlers that end the servers and workers.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

let saidAt = 0;
/** One line that is rewritten on a terminal; elsewhere a line every ten seconds. */
function progress(text: string) {
  if (process.stderr.isTTY) {
    cursorTo(process.stderr, 0);
    clearLine(process.stderr, 0);
    process.stderr.write(text);
  } else if (text && Date.now() - saidAt > 10_000) {
    saidAt = Date.now();
    console.error(text);
  }
}

const rows = [['Scenario', 'Result', 'Events', 'Compared', 'Differ', 'Units lost', 'Units extra', 'Seconds']];
const notes: string[] = [];
let failed = 0;
for (const scenario of SCENARIOS.filter(({ name }) => only.includes(name))) {
  const { name } = scenario;
  const startedAt = Date.now();
  const trial = new Trial({ short, seed, works, say: (text) => progress(`  ${name}: ${text}`) });
  trial.say('starting');
  const { problems, tally } = await trial.run(scenario);
  const result = problems.length === 0 ? 'pass' : 'FAIL';
  progress('');
  console.log(`${name}: ${result}`);
  for (const problem of problems.slice(0, PROBLEMS_SHOWN)) console.log(`  ${problem}`);
  if (problems.length > 0) failed++;

  const figures = [...Object.values(tally), Math.round((Date.now() - startedAt) / 1000)];
  rows.push([name, result, ...figures.map((figure) => figure.toLocaleString('en'))]);
  if (trial.notes.length > 0) notes.push(`- ${name}: ${trial.notes.join('; ')}`);
}

const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
rows.splice(
  1,
  0,
  widths.map((width) => '-'.repeat(width)),
);
const pad = (cell: string, column: number) => cell[column < 2 ? 'padEnd' : 'padStart'](widths[column]);
console.log(['', ...rows.map((row) => `| ${row.map(pad).join(' | ')} |`), '', ...notes, ''].join('\n'));
console.log(`${failed === 0 ? 'All passed' : `${failed} failed`}, with seed ${seed}.`);
process.exit(failed === 0 ? 0 : 1);
