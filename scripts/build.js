// Compiles into dist/ and copies the Lua scripts, which tsc leaves behind.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, statSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
const { status } = spawnSync('tsc', { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);

cpSync('shared', 'dist/shared', {
  recursive: true,
  filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory(),
});
chmodSync('dist/cli/main.js', 0o755);
