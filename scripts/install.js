// Installs the dependencies when they are missing or older than the lock file, so that `npm start`, `npm test`
// and `npm pack` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (
  !changedAt('node_modules/typescript') ||
  changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')
) {
  // --include=dev: the compiler is needed under NODE_ENV=production too. The caller builds next.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--dry-run=false'];
  // Standard output is left to the caller: `npm pack` prints its file's name there.
  process.exit(spawnSync('npm', ['ci', ...flags], { stdio: ['ignore', 2, 2] }).status ?? 1);
}
