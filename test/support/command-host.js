// Runs the built command again and again in this one process, for `runCli`. Loading the libraries takes about a
// second of CPU, and most commands then need a few hundredths.
import { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';

const [node, , main] = process.argv;
const PIPE_BYTES = 65_536;
/** How long connections that are closing may outlive `process.exit`. After that this process really exits. */
const CLOSING_MS = 250;

const reallyExit = process.exit.bind(process);
const EXITED = new Error('process.exit was called');
let runs = 0;
/** The command in progress. */
let run;

for (const name of ['stdout', 'stderr']) {
  process[name].write = (chunk, ...rest) => {
    if (run && run.status === undefined) run[name].push(Buffer.from(chunk));
    if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1));
    return true;
  };
}

function report(isReusable) {
  const { status = process.exitCode ?? 0, stdout, stderr, deadline } = run;
  run = undefined;
  clearTimeout(deadline);
  process.channel.ref();
  const result = {
    status,
    signal: null,
    stdout: `${Buffer.concat(stdout)}`,
    stderr: `${Buffer.concat(stderr)}`,
  };
  process.send({ result, isReusable }, () => isReusable || reallyExit());
}

function exit(status) {
  if (!run) return reallyExit(1);
  run.status ??= status;
  run.deadline ??= setTimeout(() => report(false), CLOSING_MS).unref();
}

process.exit = (status) => {
  exit(status ?? process.exitCode ?? 0);
  throw EXITED;
};

function crash(error) {
  if (error === EXITED) return;
  console.error(error);
  exit(1);
}

function* piecesOf(input) {
  for (let at = 0; at < input.length; at += PIPE_BYTES) yield input.subarray(at, at + PIPE_BYTES);
}

process.on('message', ({ args, env, input }) => {
  run = { stdout: [], stderr: [] };
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  process.argv = [node, main, ...args];
  process.exitCode = undefined;
  process.stdout.removeAllListeners('error');
  const stdin = Readable.from(piecesOf(Buffer.from(input)), { objectMode: false });
  Object.defineProperty(process, 'stdin', { value: stdin, configurable: true });
  // As in a process of its own, the command has ended when nothing is left to wait for.
  process.channel.unref();
  // The query makes Node run the main module again. What that imports stays loaded.
  import(`${pathToFileURL(main)}?${runs++}`).then(() => {
    run.isFinished = true;
  }, crash);
});
process.on('beforeExit', () => {
  if (!run) return;
  // Node's own status for a program whose top-level `await` can never end.
  if (!run.isFinished) run.status ??= 13;
  report(true);
});
process.on('uncaughtException', crash);
process.on('disconnect', () => reallyExit());
