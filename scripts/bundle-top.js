// Makes `top` and the other reads one file with their libraries. Scripts and prompts run them often, and Node takes
// several times longer to find and load hundreds of modules than a read takes to answer.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';

const TOP = resolve('dist/cli/commands/reads.js');
const ERRORS = resolve('dist/shared/runtime/errors.js');

const fromTop = (path) => relative(dirname(TOP), path).replaceAll(sep, '/');

const plugin = {
  name: 'ordertally',
  setup(bundle) {
    // `main` knows errors by their classes, so there must be one of each.
    bundle.onResolve({ filter: /\/errors\.js$/ }, ({ path, resolveDir }) =>
      resolve(resolveDir, path) === ERRORS ? { path: fromTop(ERRORS), external: true } : undefined,
    );
    // A read opens no queue, and speaks English.
    bundle.onLoad({ filter: /bullmq.dist.esm.index\.js$/ }, () => ({ contents: 'module.exports = {};' }));
    bundle.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {};' }));
    bundle.onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (!path.startsWith(resolve('dist'))) return undefined;
      const contents = readFileSync(path, 'utf8')
        // Lua scripts are found beside their module.
        .replaceAll('import.meta.url', `new URL('${fromTop(path)}', import.meta.url).href`);
      return { contents };
    });
  },
};

function licenceOf(folder) {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return `${name}\n\n${file ? readFileSync(join(folder, file), 'utf8') : license}\n`;
}

export async function bundleTop() {
  const { metafile } = await build({
    entryPoints: [TOP],
    outfile: TOP,
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    external: ['commander'],
    minify: true,
    lineLimit: 160,
    banner: {
      js: "// Licences: reads.licences.txt\nconst require = (await import('node:module')).createRequire(import.meta.url);",
    },
    metafile: true,
    plugins: [plugin],
  });
  const inputs = Object.keys(Object.values(metafile.outputs)[0].inputs);
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  writeFileSync(TOP.replace(/js$/, 'licences.txt'), [...folders].sort().map(licenceOf).join('\n'));
}
