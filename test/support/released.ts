import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** Under node_modules, where vitest leaves modules to Node. */
const BUILDS = join(ROOT, 'node_modules/.cache/ordertally');

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd })).stdout.trim();

/** For benchmarks and fixtures, never for tests. Builds a commit, without the seller's page, on the dependencies that it locked. Gives the folder, which is kept. */
export async function buildCommit(name: string) {
  const commit = await run(ROOT, 'git', 'rev-parse', '--verify', `${name}^{commit}`).catch(() => {
    throw new Error(`Commit ${name} is not in this clone. A shallow one needs \`git fetch --unshallow\`.`);
  });
  const folder = join(BUILDS, commit);
  if (existsSync(folder)) return folder;

  mkdirSync(BUILDS, { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    await run(ROOT, 'git', 'archive', '--output', join(draft, 'source.tar'), commit);
    await run(draft, 'tar', '-xf', 'source.tar');
    await run(draft, 'npm', 'ci', '--omit=dev', '--omit=optional', '--ignore-scripts', '--prefer-offline');
    await run(draft, join(ROOT, 'node_modules/.bin/tsc'), '--noCheck', '--declaration', 'false');
    cpSync(join(draft, 'shared'), join(draft, 'dist/shared'), {
      recursive: true,
      filter: (path) => !path.endsWith('.ts'),
    });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    throw error;
  }
  return folder;
}
