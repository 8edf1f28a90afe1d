// Fills packages/client from dist/ with what the client imports, and writes the packages among those imports
// into its manifest, at the versions that ordertally uses.
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { buildSync } from 'esbuild';

const FOLDER = 'packages/client';
const ENTRY = 'dist/shared/client/index';

function readCode() {
  const { inputs } = buildSync({
    entryPoints: [`${ENTRY}.js`],
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    metafile: true,
    write: false,
  }).metafile;
  const packages = Object.values(inputs)
    .flatMap(({ imports }) => imports)
    .filter(({ external, path }) => external && !isBuiltin(path))
    .map(({ path }) => /^(@[^/]+\/)?[^/]+/.exec(path)[0]);
  return { files: Object.keys(inputs), packages };
}

/** Declarations have a graph of their own, with the files that hold only types. */
function listDeclarations() {
  const flags = ['--ignoreConfig', '--listFilesOnly', '--module', 'nodenext'];
  return execFileSync('tsc', [...flags, `${ENTRY}.d.ts`], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((path) => relative('.', path))
    .filter((path) => path.startsWith('dist'));
}

export function buildClient() {
  const { files, packages } = readCode();
  // Scripts are loaded by name, not imported, and all of them together are small.
  const scripts = readdirSync('dist', { recursive: true })
    .filter((path) => path.endsWith('.lua'))
    .map((path) => join('dist', path));
  rmSync(join(FOLDER, 'dist'), { recursive: true, force: true });
  for (const path of [...files, ...listDeclarations(), ...scripts, 'LICENSE'])
    cpSync(path, join(FOLDER, path));

  const path = join(FOLDER, 'package.json');
  const [whole, manifest] = ['package.json', path].map((file) => JSON.parse(readFileSync(file, 'utf8')));
  const dependencies = Object.fromEntries(
    Object.entries(whole.dependencies).filter(([name]) => packages.includes(name)),
  );
  const { version, engines } = whole;
  writeFileSync(path, `${JSON.stringify({ ...manifest, version, engines, dependencies }, null, 2)}\n`);
}
