// Compiles into dist/, copies the Lua scripts, which tsc leaves behind, fills the client's package and
// bundles the browser's page.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { buildClient } from './build-client.js';
import { bundleTop } from './bundle-top.js';

const PAGE = 'workers/web/page';

// The first `npx ordertally` in this folder runs `prepare`, which must not delete the files of a running fleet.
if (process.env.npm_command === 'exec' && existsSync('dist/cli/main.js')) process.exit();

rmSync('dist', { recursive: true, force: true });
// Checking types would make the build three times as long, and is left to `npm run typecheck`.
const { status } = spawnSync('tsc', ['--noCheck'], { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);

cpSync('shared', 'dist/shared', {
  recursive: true,
  filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory(),
});
chmodSync('dist/cli/main.js', 0o755);
buildClient();
await bundleTop();
writeFileSync('dist/cli/help.txt', execFileSync(process.execPath, ['dist/cli/main.js', 'help']));

const forBrowsers = {
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome110', 'firefox115', 'safari16.4'],
};
buildSync({
  ...forBrowsers,
  entryPoints: [
    { in: `${PAGE}/top-element.ts`, out: 'top' },
    { in: `${PAGE}/bull-board.ts`, out: 'bull-board' },
  ],
});
buildSync({
  ...forBrowsers,
  entryPoints: [
    { in: `${PAGE}/main.tsx`, out: 'page' },
    { in: `${PAGE}/styles/index.css`, out: 'page' },
    { in: `${PAGE}/icon.svg`, out: 'icon' },
  ],
  loader: { '.svg': 'copy' },
  banner: { js: '/*! Includes Preact and uPlot, both under the MIT licence. */' },
});
