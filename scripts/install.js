// Installs the dependencies when they are missing or older than the lock file, so that `npm start` and
// `npm test` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (
  !changedAt('node_modules/typescript') ||
  changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')
) {
  // --include=dev: the compiler is needed under NODE_ENV=production too. The caller builds next.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  process.exit(spawnSync('npm', ['ci', ...flags], { stdio: 'inherit' }).status ?? 1);
}
