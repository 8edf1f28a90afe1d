// Fails if an import runs the wrong way between two parts of the source. Biome looks for circles.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*['`](\.[^'`]*)/g;

/** What each part may import besides itself. Every other folder of shared/ is a domain. */
const MAY_USE = {
  cli: ['workers', 'shared'],
  workers: ['shared'],
  shared: ['shared'],
  'shared/analytics': ['shared/runtime', 'shared/rankings'],
  'shared/client': ['shared'],
  'shared/migrations': ['shared'],
  'shared/operations': ['shared'],
  'shared/runtime': [],
  'shared/shops': ['shared/runtime', 'shared/rankings'],
};
const DOMAIN_MAY_USE = ['shared/runtime'];

/** A top-level folder, or a folder of shared/. */
function partOf(path) {
  const [top, folder, more] = path.split(sep);
  return top === 'shared' && more ? `${top}/${folder}` : top;
}

const files = ['cli', 'shared', 'workers']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((path) => join(top, path)))
  .filter((path) => /\.tsx?$/.test(path));

for (const file of files) {
  const part = partOf(file);
  const allowed = [...new Set([part, ...(MAY_USE[part] ?? DOMAIN_MAY_USE)])];
  for (const [, specifier] of readFileSync(file, 'utf8').matchAll(RELATIVE_IMPORT)) {
    const used = partOf(join(dirname(file), specifier));
    if (allowed.some((name) => `${used}/`.startsWith(`${name}/`))) continue;
    console.error(`${file} imports ${specifier}, but may use only ${allowed.join(', ')}`);
    process.exitCode = 1;
  }
}
