import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { messageOf, OrdertallyError, UnavailableError } from '../errors.js';
import { checkFormat, FormatError, keepFormat, UpgradingError } from '../redis/format.js';
import { ignoreMaxmemory } from '../redis/maxmemory.js';
import { evictionOf, readServers } from '../redis/servers.js';
import type { Config } from './config.js';
import { type Context, createContext, type Service } from './context.js';
import { everyBeat, Heartbeat } from './heartbeat.js';
import { createLogger } from './log.js';
import { LossWatch } from './loss-watch.js';
import { serveProbes } from './probes.js';

export type Start = (context: Context) => Service | Promise<Service>;

export interface Plan {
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
 * Checks the format before any work on a new connection, and gives the check. Calls `onForeign` if the store is no
 * longer one that this process may write to. `web` goes on through a migration, to take events.
 */
function guardFormat({ store, log }: Context, isWeb: boolean, onForeign: () => void): () => Promise<void> {
  let refusal: UnavailableError | undefined;
  async function keep(): Promise<void> {
    if (refusal) throw refusal;
    await keepFormat(store).catch((error: unknown) => {
      if (isWeb && error instanceof UpgradingError) return;
      if (!(error instanceof FormatError || error instanceof UpgradingError)) throw error;
      log.error({ reason: error.message }, 'the stored format has changed; exiting');
      onForeign();
      // As an outage, it costs the jobs in hand no attempt.
      refusal = new UnavailableError(error.message);
      store.gate = keep;
      throw refusal;
    });
  }
  store.gate = store.oncePerConnection(keep);
  return keep;
}

/** What the parts in one process share: they end together, and one part's trouble is the process's. */
class Lifetime {
  readonly heartbeats: Heartbeat[] = [];
  end: (status: number) => void = () => {};
  readonly ended = new Promise<number>((resolve) => {
    this.end = resolve;
  }).finally(() => this.#ending.abort());
  readonly #ending = new AbortController();
  readonly signal = this.#ending.signal;

  /** False if the process is told to end first. */
  async outlives(work: Promise<void>): Promise<boolean> {
    return (await Promise.race([work, this.ended])) === undefined;
  }
}

/** Boots one part, and gives the function that stops it; undefined if the process was told to end meanwhile. */
async function boot(
  name: string,
  { parts, config, prepare }: Plan,
  life: Lifetime,
): Promise<((status: number) => Promise<void>) | undefined> {
  const isWeb = name === 'web';
  // One part watches the store for all of them.
  const watchesStore = name === (Object.keys(parts).find((each) => each !== 'web') ?? 'web');
  const log = await createLogger(name, config);
  const context = createContext(config, log);
  const { store, outage } = context;
  // A full Redis must refuse `web`, which adds work. The scheduler may still queue its few jobs, some of which
  // free memory, but its own scripts go on only if they say so.
  if (name === 'scheduler') ignoreMaxmemory(store.redis);
  else if (!isWeb) store.ignoreMaxmemory();

  const claim = (): Promise<void> =>
    checkFormat(store, true).catch((error: unknown) => {
      if (!(error instanceof UpgradingError)) throw error;
    });
  async function awaitStore(): Promise<void> {
    await outage.outlast(() => checkServers(context, watchesStore));
    if (!isWeb) await prepare(context);
    await outage.outlast(() => store.use(claim));
  }
  if (!(await life.outlives(awaitStore()))) return undefined;
  const keep = guardFormat(context, isWeb, () => life.end(1));
  if (watchesStore) {
    const losses = new LossWatch(store, log);
    void everyBeat(context, life.signal, () => keep().then(() => losses.check()));
  }

  const service = await (parts[name] as Start)(context);
  const heartbeat = new Heartbeat(name, service, context, (reason) => {
    log.error({ reason }, 'unhealthy; exiting to be restarted');
    life.end(1);
  });
  life.heartbeats.push(heartbeat);
  log.info({ redis: store.address.label }, 'started');

  return async (status) => {
    const stopped = service.stop().then(() => heartbeat.stop());
    const deadline = sleep(outage.active || status !== 0 ? SHUTDOWN_IN_OUTAGE_MS : SHUTDOWN_MS, 'late');
    if ((await Promise.race([stopped, deadline])) === 'late')
      log.warn('stopped; unfinished jobs will run again');
    else log.info('stopped');
  };
}

/**
 * Runs one of the Procfile's processes, or several as parts of this one, from boot to shutdown, and gives the exit
 * status. Each part has its own connections, heartbeat and metrics.
 */
export async function runProcess(plan: Plan, onStarted: () => void): Promise<number> {
  const { parts, config } = plan;
  // With memory to spare, V8 lets the heap grow fourfold between collections, which doubles a busy worker's size.
  setFlagsFromString('--heap-growing-percent=30');
  // Batches outlive a young collection, from which V8 would wrongly learn to make their objects old at once.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const life = new Lifetime();
  // `disconnect` comes when a supervising `ordertally up` has died.
  for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => life.end(0));

  const names = Object.keys(parts);
  if (config.HEALTH_PORT && `${names}` !== 'web') {
    // With a store of their own, which respects `maxmemory` and so sees when Redis is full.
    const context = createContext(config, await createLogger(`${names}`, config));
    await serveProbes(
      context,
      config.HEALTH_PORT,
      () => life.heartbeats.find(({ trouble }) => trouble)?.trouble,
    );
  }
  const stops = await Promise.all(names.map((name) => boot(name, plan, life)));
  if (stops.every(Boolean)) onStarted();
  const status = await life.ended;
  await Promise.all(stops.map((stop) => stop?.(status)));
  return status;
}
