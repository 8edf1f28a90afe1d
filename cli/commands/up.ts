import { once } from 'node:events';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf, OrdertallyError } from '../../shared/runtime/errors.js';
import { type Config, loadConfig, storeOptions } from '../../shared/runtime/process/config.js';
import { expectProcesses } from '../../shared/runtime/process/presence.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { PROCESSES } from '../../workers/index.js';
import { checkAccessSettings, publicOrigin } from '../../workers/web/access/settings.js';
import { homePath } from '../local/find-redis.js';
import { environment, startPrivateRedis } from '../local/private-redis.js';
import { Supervisor } from '../local/supervisor.js';

const NAMES = Object.keys(PROCESSES);
const MAX_COPIES = 64;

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

function startAll(
  supervisor: Supervisor,
  names: string[],
  { scale }: Options,
  { PORT }: Config,
): Promise<unknown> {
  return Promise.all(
    [...new Set(names)].flatMap((name) =>
      Array.from({ length: scale?.[name] ?? 1 }, (_, copy) =>
        supervisor.start(name, { PORT: `${PORT && PORT + (name === 'web' ? copy : 0)}`, HEALTH_PORT: '' }),
      ),
    ),
  );
}

/** Until a signal, or until the private Redis is `lost`. */
async function runApart(
  names: string[],
  options: Options,
  env: NodeJS.ProcessEnv,
  lost: Promise<never>,
  onStarted: () => void,
): Promise<number> {
  const supervisor = new Supervisor(env);
  const stopping = new AbortController();
  const stopped = Promise.race([once(stopping.signal, 'abort'), lost]);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stopping.abort());
  try {
    await Promise.race([startAll(supervisor, names, options, loadConfig(env)), stopped]);
    if (!stopping.signal.aborted) onStarted();
    await stopped;
    return 0;
  } finally {
    await supervisor.stop();
  }
}

async function runTogether(
  names: string[],
  env: NodeJS.ProcessEnv,
  lost: Promise<never>,
  onStarted: () => void,
): Promise<number> {
  // Loaded only here, as a supervisor has no use for it.
  const { work } = await import('./work.js');
  process.on('SIGHUP', () => process.emit('SIGTERM'));
  return Promise.race([work(names, loadConfig(env), onStarted), lost]);
}

/** Records that the processes which are not among `names` are left out on purpose, so that no alert misses them. */
async function leaveOut(names: string[], config: Config): Promise<void> {
  const others = NAMES.filter((name) => !names.includes(name));
  if (others.length === 0) return;
  const store = new Store(storeOptions(config));
  await store
    .use(() => expectProcesses(store, others, false))
    .catch((error: unknown) =>
      console.error(`${others.join(', ')} will count as missing: ${messageOf(error)}`),
    );
  store.close();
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
  .action(async (options: Options) => {
    // Checked before anything is fetched or started.
    const config = loadConfig({ ...process.env, REDIS_URL: process.env.REDIS_URL || 'redis://127.0.0.1' });
    const names = (options.only ?? NAMES).filter((name) => options.scale?.[name] !== 0);
    if (names.length === 0) throw new OrdertallyError('--only and --scale leave no process to run');
    const hasWeb = names.includes('web');
    if (hasWeb) checkAccessSettings(config);
    const redis = process.env.REDIS_URL ? undefined : await startPrivateRedis();
    if (redis) console.error(`Private Redis at ${redis.url}, with its data in ${homePath('data')}`);

    const env = { ...(await environment()), ...(redis && { REDIS_URL: redis.url }) };
    const where = hasWeb && config.PORT !== 0 ? ` at ${publicOrigin(config)}` : '';
    const announce = (): void => console.error(`The fleet is up${where}. Ctrl-C stops it.`);
    const onStarted = (): void => void leaveOut(names, loadConfig(env)).then(announce);
    const lost = redis?.lost ?? new Promise<never>(() => {});
    const running = options.single
      ? runTogether(names, env, lost, onStarted)
      : runApart(names, options, env, lost, onStarted);
    // Exits outright: a connection to a Redis that is away would keep the process alive.
    process.exit(await running.finally(() => redis?.stop()));
  });
