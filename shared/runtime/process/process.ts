import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { UnavailableError } from '../errors.js';
import { checkFormat, FormatError, keepFormat } from '../redis/format.js';
import { allowOverdraft } from '../redis/lua.js';
import type { Config } from './config.js';
import { type Context, createContext, type Service } from './context.js';
import { LossWatch } from './data-loss.js';
import { everyBeat, Heartbeat } from './heartbeat.js';
import { createLogger } from './log.js';
import { HEARTBEAT_MS, olderWorkers } from './presence.js';
import { serveProbes } from './probes.js';

export type Start = (context: Context) => Service | Promise<Service>;

/** Platforms kill at 30 s. Jobs still running at the deadline stall, and another worker takes them. */
const SHUTDOWN_MS = 20_000;
/** While Redis is away nothing can be finished, so there is little to wait for. */
const SHUTDOWN_IN_OUTAGE_MS = 2000;

/**
 * Looks for lost data and checks the format on every beat, and the format also before any work on a new
 * connection. Calls `onForeign` if the store is no longer one that this process may write to.
 */
function watchStore(context: Context, signal: AbortSignal, onForeign: () => void): void {
  const { store, log } = context;
  let refusal: UnavailableError | undefined;
  async function keep(): Promise<void> {
    if (refusal) throw refusal;
    await keepFormat(store).catch((error: unknown) => {
      if (!(error instanceof FormatError)) throw error;
      log.error({ reason: error.message }, 'the stored format has changed; exiting');
      onForeign();
      // As an outage, it costs the jobs in hand no attempt.
      refusal = new UnavailableError(error.message);
      store.gate = keep;
      throw refusal;
    });
  }
  store.gate = store.oncePerConnection(keep);
  const losses = new LossWatch(store, log);
  void everyBeat(context, signal, () => keep().then(() => losses.check()));
}

async function awaitOlderWorkers({ store, outage, log }: Context): Promise<void> {
  for (let said = ''; ; await sleep(HEARTBEAT_MS)) {
    const workers = (await outage.outlast(() => store.use(() => olderWorkers(store, Date.now())))).sort();
    if (workers.length === 0) return;
    if (`${workers}` !== said) log.warn({ workers }, 'waiting for the workers of an older release to stop');
    said = `${workers}`;
  }
}

/** Runs one process of the fleet from boot to shutdown, and gives its exit status. */
export async function runProcess(name: string, start: Start, config: Config): Promise<number> {
  // With memory to spare, V8 lets the heap grow fourfold between collections, which doubles a busy worker's size.
  setFlagsFromString('--heap-growing-percent=30');
  // Batches outlive a young collection, from which V8 would wrongly learn to make their objects old at once.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const log = await createLogger(name, config);
  const context = createContext(config, log);
  const { store, outage } = context;
  // A full Redis must refuse `web`, which adds work. The scheduler may still queue its few jobs, some of which
  // free memory, but its own scripts go on only if they say so.
  if (name === 'scheduler') allowOverdraft(store.redis);
  else if (name !== 'web') store.allowOverdraft();

  let end: (status: number) => void = () => {};
  const ended = new Promise<number>((resolve) => {
    end = resolve;
  });
  // `disconnect` comes when a supervising `ordertally up` has died.
  for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => end(0));

  let heartbeat: Heartbeat | undefined;
  if (config.HEALTH_PORT && name !== 'web') {
    // With a store of their own, which has no overdraft and so sees when Redis is full.
    await serveProbes(createContext(config, log), config.HEALTH_PORT, () => heartbeat?.trouble);
  }
  const checked = outage.outlast(() => store.use(() => checkFormat(store, true)));
  if ((await Promise.race([checked, ended])) !== undefined) return ended;
  const watching = new AbortController();
  void ended.then(() => watching.abort());
  watchStore(context, watching.signal, () => end(1));
  if (name !== 'web' && (await Promise.race([awaitOlderWorkers(context), ended])) !== undefined) return ended;

  const service = await start(context);
  heartbeat = new Heartbeat(name, service, context, (reason) => {
    log.error({ reason }, 'unhealthy; exiting to be restarted');
    end(1);
  });
  log.info({ redis: store.address.label }, 'started');
  process.send?.('started');

  const status = await ended;
  const stopped = service.stop().then(() => heartbeat?.stop());
  const deadline = sleep(outage.active || status !== 0 ? SHUTDOWN_IN_OUTAGE_MS : SHUTDOWN_MS, 'late');
  if ((await Promise.race([stopped, deadline])) === 'late')
    log.warn('stopped; unfinished jobs will run again');
  else log.info('stopped');
  return status;
}
