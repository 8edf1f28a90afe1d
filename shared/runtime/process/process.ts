import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { messageOf, OrdertallyError, UnavailableError } from '../errors.js';
import { checkFormat, FormatError, keepFormat, UpgradingError } from '../redis/format.js';
import { describeLoss, LOSS_FIX, lossCheck } from '../redis/loss.js';
import { ignoreMaxmemory } from '../redis/maxmemory.js';
import { evictionOf, readServers } from '../redis/servers.js';
import type { Config } from './config.js';
import { type Context, createContext, createLogger, type Service, throttle } from './context.js';
import { HEARTBEAT_MS, Heartbeat } from './heartbeat.js';
import { serveProbes } from './probes.js';
import { repeat } from './repeat.js';

export type Start = (context: Context) => Service | Promise<Service>;

interface Plan {
  /** By their names in the Procfile. */
  parts: Record<string, Start>;
  config: Config;
  /** Awaited by every part but `web` before it starts. */
  prepare(context: Context): Promise<void>;
}

/** Platforms kill at 30 s. Jobs still running at the deadline stall, and another worker takes them. */
const SHUTDOWN_MS = 20_000;
/** While Redis is away nothing can be finished, so there is little to wait for. */
const SHUTDOWN_IN_OUTAGE_MS = 2000;

/** A process ends when its `life` is aborted. One that is in trouble gives a text as the reason, and exits with 1. */
const troubleOf = ({ signal }: AbortController): string | undefined =>
  typeof signal.reason === 'string' ? signal.reason : undefined;

/** Stops the boot on a Redis where figures would go wrong unnoticed. */
async function checkServers({ store, log }: Context, warns: boolean): Promise<void> {
  const servers = await store
    .use(() => readServers(store))
    .catch((error: unknown) => {
      if (!/(NOPERM|unknown command).*\binfo\b/i.test(messageOf(error))) throw error;
      throw new OrdertallyError(
        `Redis must allow INFO, which tells a restart in the middle of a scan: ${messageOf(error)}`,
      );
    });
  for (const policy of new Set(servers.flatMap((server) => evictionOf(server) ?? []))) {
    const advice = `Redis has maxmemory-policy ${policy}; set it to noeviction`;
    if (policy.startsWith('allkeys'))
      throw new OrdertallyError(`${advice}. When full, it would evict orders and jobs.`);
    if (warns) log.error(`${advice}. When full, it would evict locks, receipts and visitors' counts.`);
  }
}

/**
 * Checks the format before any work on a new connection, and gives the check. It ends the process if the store is no
 * longer one that it may write to. `web` goes on through a migration, to take events.
 */
function guardFormat({ store, log }: Context, isWeb: boolean, life: AbortController): () => Promise<void> {
  let refusal: UnavailableError | undefined;
  async function check(): Promise<void> {
    if (refusal) throw refusal;
    await keepFormat(store).catch((error: unknown) => {
      if (isWeb && error instanceof UpgradingError) return;
      if (!(error instanceof FormatError || error instanceof UpgradingError)) throw error;
      log.error({ reason: error.message }, 'the stored format has changed; exiting');
      life.abort(error.message);
      // All further work is refused as in an outage, which costs the running jobs no attempt.
      refusal = new UnavailableError(error.message);
      store.gate = check;
      throw refusal;
    });
  }
  store.gate = store.oncePerConnection(check);
  return check;
}

/** Checks the format and looks for lost data once a second. A loss is logged at once, and then every minute. */
function watchStore(context: Context, guard: () => Promise<void>, signal: AbortSignal): Promise<void> {
  const mayLog = throttle();
  let logged: number | undefined;
  const checkLoss = lossCheck(context.store, (noticedAt) => {
    if (mayLog() || noticedAt !== logged) context.log.error(`${describeLoss(noticedAt)}. ${LOSS_FIX}`);
    logged = noticedAt;
  });
  const task = { name: 'store check', everyMs: HEARTBEAT_MS, run: () => guard().then(checkLoss) };
  return repeat(task, context, signal);
}

/** Boots one part, and gives the function that stops it; undefined if the process was told to end meanwhile. */
async function boot(
  name: string,
  plan: Plan,
  life: AbortController,
  ended: Promise<unknown>,
): Promise<(() => Promise<void>) | undefined> {
  const { parts, config, prepare } = plan;
  const isWeb = name === 'web';
  // One part watches the store for all of them.
  const watchesStore = name === (Object.keys(parts).find((each) => each !== 'web') ?? 'web');
  const context = createContext(config, await createLogger(name, config));
  const { store, outage, log } = context;
  // A full Redis must refuse `web`, which adds work. The scheduler may still queue its few jobs, some of which
  // free memory, but its own scripts go on only if they are flagged `allow-oom`.
  if (name === 'scheduler') ignoreMaxmemory(store.redis);
  else if (!isWeb) store.ignoreMaxmemory();

  async function awaitStore(): Promise<'ready'> {
    await outage.outlast(() => checkServers(context, watchesStore));
    if (!isWeb) await prepare(context);
    await outage.outlast(() =>
      store
        .use(() => checkFormat(store, true))
        .catch((error: unknown) => {
          if (!(error instanceof UpgradingError)) throw error;
        }),
    );
    return 'ready';
  }
  if ((await Promise.race([awaitStore(), ended])) !== 'ready') return undefined;
  const guard = guardFormat(context, isWeb, life);
  if (watchesStore) void watchStore(context, guard, life.signal);

  const service = await (parts[name] as Start)(context);
  const heartbeat = new Heartbeat(name, service, context, (trouble) => {
    log.error({ reason: trouble }, 'unhealthy; exiting to be restarted');
    life.abort(trouble);
  });
  log.info({ redis: store.address.label }, 'started');

  return async () => {
    const stopped = service.stop().then(() => heartbeat.stop());
    const patienceMs = outage.active || troubleOf(life) ? SHUTDOWN_IN_OUTAGE_MS : SHUTDOWN_MS;
    if (await Promise.race([stopped, sleep(patienceMs, 'late')]))
      log.warn('stopped; unfinished jobs will run again');
    else log.info('stopped');
  };
}

/**
 * Runs one of the Procfile's processes, or several as parts of this one, from boot to shutdown, and gives the exit
 * status. Each part has its own connections, heartbeat and metrics, and all end together.
 */
export async function runProcess(plan: Plan, onStarted: () => void): Promise<number> {
  const { parts, config } = plan;
  // With memory to spare, V8 lets the heap grow fourfold between collections, which doubles a busy worker's size.
  setFlagsFromString('--heap-growing-percent=30');
  // Batches outlive a young collection, from which V8 would wrongly learn to make their objects old at once.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const life = new AbortController();
  const ended = once(life.signal, 'abort');
  // `disconnect` comes when a supervising `ordertally up` has died.
  for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => life.abort());

  const names = Object.keys(parts);
  if (config.HEALTH_PORT && `${names}` !== 'web') {
    // The probes have a store of their own, which respects `maxmemory` and so sees when Redis is full.
    const context = createContext(config, await createLogger(`${names}`, config));
    await serveProbes(context, config.HEALTH_PORT, () => troubleOf(life));
  }
  const stops = await Promise.all(names.map((name) => boot(name, plan, life, ended)));
  if (stops.every(Boolean)) onStarted();
  await ended;
  await Promise.all(stops.map((stop) => stop?.()));
  return troubleOf(life) ? 1 : 0;
}
