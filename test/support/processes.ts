import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { until } from './until.js';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const children = new Set();
process.once('exit', () => {
  for (const child of children) child.kill('SIGKILL');
});

/** Starts a Node program with only `env` as its environment, and what it needs to find programs. */
export function spawnNode(args: string[], env = {}, options = {}) {
  const { PATH, REDIS_SERVER, ORDERTALLY_HOME, ROLLUP_DIR } = process.env;
  const child = spawn(process.execPath, args, {
    env: { PATH, REDIS_SERVER, ORDERTALLY_HOME, ROLLUP_DIR, ...env },
    ...options,
  });
  children.add(child);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([status, signal]) => {
    children.delete(child);
    return { status, signal, ...output };
  });
  return {
    child,
    output,
    ended,
    /** Waits until the process has printed something that matches, and gives the match. */
    printed: (pattern: RegExp, timeoutMs = 60_000) =>
      until(() => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (!match && !children.has(child))
          throw new Error(`The process ended:\n${output.stdout}${output.stderr}`);
        return match;
      }, timeoutMs),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}

/** Starts the built `ordertally` command. */
export const spawnCli = (args: string[], env = {}, options = {}) => spawnNode([MAIN, ...args], env, options);

/** Runs the built command to its end, and gives `{ status, stdout, stderr }`. */
export function runCli(args: string[], env = {}, input: string | Buffer = '') {
  const { child, ended } = spawnCli(args, env);
  child.stdin.on('error', () => {}).end(input);
  return ended;
}

/** Starts one process of the fleet and waits until it works. The caller stops it. */
export async function spawnWorker(name: string, env = {}) {
  const worker = spawnCli(['work', name], env);
  await worker.printed(/"msg":"started"/);
  return worker;
}
