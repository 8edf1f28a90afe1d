import { readMarketState } from '../rankings/market/ask.js';
import { rowKeys } from '../rows/keys.js';
import { checkRowSource } from '../rows/sources/open.js';
import { messageOf } from '../runtime/errors.js';
import type { Config } from '../runtime/process/config.js';
import { checkWritable } from '../runtime/process/probes.js';
import { checkFormat } from '../runtime/redis/format.js';
import { describeLoss, LOSS_FIX, readLoss } from '../runtime/redis/loss.js';
import { evictionOf, memoryOf, readServers, type Server } from '../runtime/redis/servers.js';
import type { Store } from '../runtime/redis/store.js';

/** What one check found. A `problem` loses data or stops the fleet; a `warning` may come to that. */
interface Verdict {
  level: 'ok' | 'warning' | 'problem';
  found: string;
  /** How to fix it. */
  mend?: string;
}

const ok = (found: string): Verdict => ({ level: 'ok', found });
const warning = (found: string, fix: string): Verdict => ({ level: 'warning', found, mend: fix });
const problem = (found: string, fix: string): Verdict => ({ level: 'problem', found, mend: fix });

const MEMORY_WARNING = 0.85;
const MEMORY_PROBLEM = 0.95;

/** Undefined where CONFIG is forbidden or renamed, as on most hosted services. INFO tells nearly as much. */
async function setting({ node }: Server, name: string): Promise<string | undefined> {
  const [, value] = (await node.config('GET', name).catch(() => [])) as string[];
  return value;
}

function version({ info }: Server): Verdict {
  const fix = 'Run Redis 7.0 or later, or Valkey.';
  if (!info.redis_version) return warning('the server does not say', fix);
  const found = info.valkey_version ? `Valkey ${info.valkey_version}` : `Redis ${info.redis_version}`;
  return Number.parseInt(info.redis_version, 10) >= 7 ? ok(found) : problem(found, fix);
}

function eviction(server: Server): Verdict {
  const { info } = server;
  const policy = info.maxmemory_policy;
  const fix = 'Set `maxmemory-policy noeviction`.';
  if (!policy) return warning('the server does not say', fix);
  if (evictionOf(server)) return problem(`${policy}: a full Redis would drop the fleet's keys`, fix);
  if (policy !== 'noeviction') return warning(`${policy}: harmless only while maxmemory is unset`, fix);
  const evicted = Number(info.evicted_keys ?? 0);
  return evicted === 0
    ? ok(policy)
    : warning(
        `${policy} now, but ${evicted} keys were evicted since the server started`,
        "If any were the fleet's, rankings may be wrong: compare them with the shop's orders.",
      );
}

async function persistence(server: Server): Promise<Verdict> {
  const { info } = server;
  const failed = ['aof_last_write_status', 'aof_last_bgrewrite_status', 'rdb_last_bgsave_status'].find(
    (field) => info[field] === 'err',
  );
  if (failed)
    return problem(
      `saving fails (${failed})`,
      "Free the disk or fix its permissions; Redis's log has the cause.",
    );
  if (info.aof_enabled === '1') {
    return (await setting(server, 'appendfsync')) === 'no'
      ? warning('the append-only file is never synced', 'Set `appendfsync everysec`.')
      : ok('append-only file');
  }
  const fix = 'Run `CONFIG SET appendonly yes`, then put `appendonly yes` in the configuration.';
  const save = await setting(server, 'save');
  if (save === '') return problem('none: a restart loses everything', fix);
  return save
    ? warning('snapshots only: a crash loses what came after the last one', fix)
    : warning(
        'no append-only file, and CONFIG is forbidden, so snapshots are unknown',
        "Turn on the append-only file in your provider's settings.",
      );
}

function memory(server: Server): Verdict {
  const {
    used_memory_human: used = 'an unknown amount',
    maxmemory,
    maxmemory_human,
    total_system_memory_human,
  } = server.info;
  const { limitBytes, share } = memoryOf(server);
  if (limitBytes === 0) return ok(`${used} used, with no maxmemory`);
  const limit = Number(maxmemory) ? maxmemory_human : `the machine's ${total_system_memory_human}`;
  const found = `${used} of ${limit} used (${Math.round(share * 100)}%)`;
  const fix =
    'Give Redis more memory, drain any backlog, lower SESSION_LIMIT, or close old days with RETENTION.';
  if (share >= MEMORY_PROBLEM) return problem(found, fix);
  return share >= MEMORY_WARNING ? warning(found, fix) : ok(found);
}

/** The checks made on each master. */
export const SERVER_CHECKS: Record<string, (server: Server) => Verdict | Promise<Verdict>> = {
  version,
  eviction,
  persistence,
  memory,
};

export interface Finding extends Verdict {
  check: string;
  /** The master it is about, on Cluster. */
  node?: string | undefined;
}

/** Runs a check that fails by throwing. `work` gives what to say if it passes. */
async function attempt(check: string, fix: string, work: () => Promise<string>): Promise<Finding> {
  return { check, ...(await work().then(ok, (error) => problem(messageOf(error), fix))) };
}

async function checkServers(store: Store): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const server of await store.use(() => readServers(store))) {
    const node = store.isCluster ? `${server.node.options.host}:${server.node.options.port}` : undefined;
    for (const [check, judge] of Object.entries(SERVER_CHECKS))
      findings.push({ check, node, ...(await judge(server)) });
  }
  return findings;
}

const ACL_FIX = 'Give the user the ACL rule in docs/deploy.md.';

function checkUse(store: Store): Promise<Finding[]> {
  const { redis, keyspace } = store;
  return Promise.all([
    attempt(
      'writes',
      'Connect to a master that has free memory, a working disk and the replicas that REDIS_REPLICAS asks for.',
      async () => {
        await checkWritable(store);
        return 'Redis takes them';
      },
    ),
    attempt('permissions', ACL_FIX, async () => {
      await store.use(async () => {
        await redis.eval(
          "return redis.call('EXISTS', KEYS[1])",
          1,
          `${keyspace.queuePrefix}:ordertally-probe`,
        );
        // A channel beside the change feed's, so that no subscriber hears it.
        await redis.publish(`${keyspace.prefix}doctor`, '');
      });
      return 'keys, scripts and channels are allowed';
    }),
    attempt('format', 'Use the release, HASH_TAGS and KEY_PREFIX that wrote the data.', async () => {
      await store.use(() => checkFormat(store, false));
      return 'this release can read what is stored';
    }),
  ]);
}

async function checkData(store: Store): Promise<Finding> {
  const lostAt = await store.use(() => readLoss(store));
  const verdict = lostAt === null ? ok('no loss is on record') : problem(describeLoss(lostAt), LOSS_FIX);
  return { check: 'data', ...verdict };
}

async function checkRollup(store: Store): Promise<Finding> {
  // A Redis that runs no scripts has a finding of its own.
  const fault = (await store.use(() => readMarketState(store)).catch(() => null))?.fault;
  const fix = 'Give the rollup process a writable ROLLUP_DIR with free space, and enough ROLLUP_MEMORY.';
  return { check: 'rollup', ...(fault ? problem(fault, fix) : ok('it reports no fault')) };
}

async function checkRows(store: Store, config: Config): Promise<Finding> {
  const check = 'row source';
  if (config.ROW_SOURCE) {
    return attempt(check, 'Check that the source is up, and ROW_SOURCE, ROW_TABLE and ROW_KEY.', async () => {
      await checkRowSource(config);
      return 'it answers';
    });
  }
  // A Redis that cannot be read has a finding of its own.
  const scheduled = await store.use(() => store.redis.zcard(rowKeys(store.keyspace).schedule)).catch(() => 0);
  const fix = 'Set ROW_SOURCE for the cache-row process, and here to have it checked.';
  return {
    check,
    ...(scheduled > 0 ? warning('none is set, but rows are scheduled', fix) : ok('none is set')),
  };
}

async function checkRedis(store: Store): Promise<Finding[]> {
  const check = 'connection';
  try {
    const servers = await checkServers(store);
    return [
      { check, ...ok(store.address.label) },
      ...servers,
      ...(await checkUse(store)),
      await checkData(store),
      await checkRollup(store),
    ];
  } catch (error) {
    const found = messageOf(error);
    const fix = found.includes('NOPERM')
      ? ACL_FIX
      : 'Check that Redis runs, the address and password in REDIS_URL, and for TLS, REDIS_CA_FILE and REDIS_TLS_SERVERNAME.';
    return [{ check, ...problem(found, fix) }];
  }
}

/** Checks everything that the fleet relies on. A failure is a finding, not an error. */
export async function diagnose(store: Store, config: Config): Promise<Finding[]> {
  return (await Promise.all([checkRedis(store), checkRows(store, config)])).flat();
}
