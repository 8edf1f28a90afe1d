import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../support/servers.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs a program to its end and gives its output; throws, with the output, if it fails. */
export async function run(program: string, args: string[], options = {}) {
  const { stdout } = await promisify(execFile)(program, args, { cwd: ROOT, ...options }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = tempFolder();
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
