import { fork } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf, OrdertallyError } from '../../shared/runtime/errors.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { expectProcesses } from '../../shared/runtime/process/presence.js';
import { PROCESSES } from '../../workers/index.js';
import { checkAccessSettings, publicOrigin } from '../../workers/web/access/settings.js';
import { connected, offlineConfig } from '../connect.js';
import { environment, startPrivateRedis } from '../local/private-redis.js';
import { homePath } from '../local/redis-server.js';

const NAMES = Object.keys(PROCESSES);
const MAX_COPIES = 64;
const MAIN = new URL('../main.js', import.meta.url);
const RESTART_PAUSE_MS = 1000;
/** A process gives up on its jobs after 20 s, so one that is still there is hung. */
const KILL_AFTER_MS = 23_000;

function known(name: string): string {
  if (NAMES.includes(name)) return name;
  throw new InvalidArgumentError(`There is no process "${name}"; choose from ${NAMES.join(', ')}.`);
}

function parseScale(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const pairs = text.split(',').map((pair) => {
    const [, name, copies] = /^(.+)=(\d+)$/.exec(pair.trim()) ?? [];
    if (!name || Number(copies) > MAX_COPIES)
      throw new InvalidArgumentError(`Write it as purchase=4, up to ${MAX_COPIES}.`);
    return [known(name), Number(copies)];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

interface Options {
  scale?: Record<string, number>;
  only?: string[];
  single?: true;
}

interface Fleet {
  /** The processes to run. `purchase=4` lists `purchase` four times. */
  names: string[];
  env: NodeJS.ProcessEnv;
  /** Rejects if the private Redis is gone for good. */
  lost: Promise<never>;
  onStarted(): void;
}

/** Runs each process on its own, and starts it again when it ends, until a signal comes. Gives the exit status. */
async function runApart({ names, env, lost, onStarted }: Fleet): Promise<number> {
  const controller = new AbortController();
  const stopping = controller.signal;
  setMaxListeners(0, stopping);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => controller.abort());
  const { PORT } = loadConfig(env);
  const started = new Set<number>();

  async function supervise(name: string, index: number): Promise<void> {
    const port = PORT && name === 'web' ? PORT + index - names.indexOf(name) : PORT;
    const own = { ...env, PORT: `${port}`, HEALTH_PORT: '' };
    while (!stopping.aborted) {
      const child = fork(MAIN, ['work', name], { env: own, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
      child.once('message', () => {
        if (started.has(index) || stopping.aborted) return;
        if (started.add(index).size === names.length) onStarted();
      });
      const stop = (): void => {
        child.kill('SIGTERM');
        setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref();
      };
      stopping.addEventListener('abort', stop);
      const [status, signal] = await once(child, 'exit');
      stopping.removeEventListener('abort', stop);
      if (stopping.aborted) return;
      // One that has never started is set up wrongly, and starting it again would not help.
      if (!started.has(index)) throw new OrdertallyError(`The ${name} process could not start`);
      await sleep(RESTART_PAUSE_MS, undefined, { signal: stopping }).catch(() => {});
      const cause = signal ?? `status ${status}`;
      if (!stopping.aborted) console.error(`The ${name} process ended (${cause}); starting it again`);
    }
  }

  const running = names.map(supervise);
  try {
    await Promise.race([Promise.all(running), lost]);
    return 0;
  } finally {
    controller.abort();
    await Promise.allSettled(running);
  }
}

async function runTogether({ names, env, lost, onStarted }: Fleet): Promise<number> {
  // Loaded only here, as a supervisor has no use for it.
  const { work } = await import('./work.js');
  process.on('SIGHUP', () => process.emit('SIGTERM'));
  return Promise.race([work(names, loadConfig(env), onStarted), lost]);
}

/** Records that the processes which are not among `names` are left out on purpose, so that no alert misses them. */
async function markUnused(names: string[]): Promise<void> {
  const others = NAMES.filter((name) => !names.includes(name));
  if (others.length === 0) return;
  await connected(({ store }) => store.use(() => expectProcesses(store, others, false))).catch((error) =>
    console.error(`${others.join(', ')} will count as missing: ${messageOf(error)}`),
  );
}

export const command = new Command('up')
  .description('run every process, each on its own; with no REDIS_URL, a private Redis too')
  .option(
    '--scale <name=n>',
    'copies of a process, such as purchase=4; more web processes take the next ports',
    parseScale,
  )
  .option('--only <names>', 'run only these, such as purchase,web', (text) =>
    text.split(',').map((name) => known(name.trim())),
  )
  .addOption(
    new Option('--single', 'run them all in this one process, for a small machine').conflicts('scale'),
  )
  .action(async ({ only = NAMES, scale = {}, single }: Options) => {
    // Checked before anything is fetched or started.
    const config = offlineConfig();
    const names = [...new Set(only)].flatMap((name): string[] => Array(scale[name] ?? 1).fill(name));
    if (names.length === 0) throw new OrdertallyError('--only and --scale leave no process to run');
    const hasWeb = names.includes('web');
    if (hasWeb) checkAccessSettings(config);
    const redis = process.env.REDIS_URL ? undefined : await startPrivateRedis();
    if (redis) console.error(`Private Redis at ${redis.url}, with its data in ${homePath('data')}`);

    const env = { ...(await environment()), ...(redis && { REDIS_URL: redis.url }) };
    const where = hasWeb && config.PORT !== 0 ? ` at ${publicOrigin(config)}` : '';
    const announce = (): void => console.error(`The fleet is up${where}. Ctrl-C stops it.`);
    const onStarted = (): void => void markUnused(names).then(announce);
    const lost = redis?.lost ?? new Promise<never>(() => {});
    const running = (single ? runTogether : runApart)({ names, env, lost, onStarted });
    // Exits outright: a connection to a Redis that is away would keep the process alive.
    process.exit(await running.finally(() => redis?.stop()));
  });
