import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { until } from './until.js';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const children = new Set();
process.once('exit', () => {
  for (const child of children) child.kill('SIGKILL');
});

/** Only `env`, and what a program needs to find others. */
function environment(env) {
  const { PATH, REDIS_SERVER, ORDERTALLY_HOME, ROLLUP_DIR } = process.env;
  return { PATH, REDIS_SERVER, ORDERTALLY_HOME, ROLLUP_DIR, ...env };
}

/** Starts a Node program. */
export function spawnNode(args: string[], env = {}, options = {}) {
  const child = spawn(process.execPath, args, { env: environment(env), ...options });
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

/** Runs the built command to its end in a new process, and gives `{ status, stdout, stderr }`. */
export function runColdCli(args: string[], env = {}, input: string | Buffer = '') {
  const { child, ended } = spawnCli(args, env);
  child.stdin.on('error', () => {}).end(input);
  return ended;
}

const HOST = fileURLToPath(new URL('command-host.js', import.meta.url));
/** A command waits this long for a busy host, which may in turn be waiting for it, before it starts another. */
const HOST_WAIT_MS = 1500;
const idleHosts = [];
let hosts = 0;

async function takeHost() {
  const start = Date.now();
  while (idleHosts.length === 0 && Date.now() < start + HOST_WAIT_MS * hosts) await sleep(5);
  if (idleHosts.length > 0) return idleHosts.pop();
  const host = fork(HOST, [MAIN], {
    env: {},
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  hosts++;
  children.add(host);
  host.unref();
  return host.once('exit', () => {
    hosts--;
    children.delete(host);
  });
}

/**
 * Like `runColdCli`, but in a process that has the program loaded already, which is many times cheaper. The fleet's
 * own processes, and settings that Node reads only as it starts, still get a new process.
 */
export async function runCli(args: string[], env = {}, input: string | Buffer = '') {
  const needsOwnProcess =
    ['up', 'work', '--help', '-h'].includes(args[0]) ||
    Object.keys(env).some((name) => /^(NODE_|LC_|LANG$|TZ$)/.test(name));
  if (needsOwnProcess) return runColdCli(args, env, input);

  const host = await takeHost();
  host.channel.ref();
  return new Promise((resolve, reject) => {
    const died = () => reject(new Error(`The process that ran \`${args.join(' ')}\` died`));
    host.once('disconnect', died).once('message', ({ result, isReusable }) => {
      host.off('disconnect', died).channel.unref();
      if (isReusable) idleHosts.push(host);
      resolve(result);
    });
    host.send({ args, env: environment(env), input });
  });
}

/** Starts one process of the fleet and waits until it works. The caller stops it. */
export async function spawnWorker(name: string, env = {}) {
  const worker = spawnCli(['work', name], env);
  await worker.printed(/"msg":"started"/);
  return worker;
}
