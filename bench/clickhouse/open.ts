import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';

/** chdb, ClickHouse as a library. It takes 550 MB, so it is installed only when it is needed. */
export function loadClickHouse() {
  const folder = import.meta.dirname;
  if (!existsSync(`${folder}/node_modules/chdb`)) {
    execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], {
      cwd: folder,
      stdio: 'ignore',
    });
  }
  return createRequire(import.meta.url)('chdb');
}
