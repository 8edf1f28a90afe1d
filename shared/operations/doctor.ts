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
  /** How to fix it. `doctor --json` prints it under this name. */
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
  if (evicted === 0) return ok(policy);
  const advice = "If any were the fleet's, rankings may be wrong: compare them with the shop's orders.";
  return warning(`${policy} now, but ${evicted} keys were evicted since the server started`, advice);
}

async function persistence(server: Server): Promise<Verdict> {
  const { info } = server;
  const failed = ['aof_last_write_status', 'aof_last_bgrewrite_status', 'rdb_last_bgsave_status'].find(
    (field) => info[field] === 'err',
  );
  const diskFix = "Free the disk or fix its permissions; Redis's log has the cause.";
  if (failed) return problem(`saving fails (${failed})`, diskFix);
  if (info.aof_enabled === '1') {
    return (await setting(server, 'appendfsync')) === 'no'
      ? warning('the append-only file is never synced', 'Set `appendfsync everysec`.')
      : ok('append-only file');
  }
  const fix = 'Run `CONFIG SET appendonly yes`, then put `appendonly yes` in the configuration.';
  const save = await setting(server, 'save');
  if (save === '') return problem('none: a restart loses everything', fix);
  if (save) return warning('snapshots only: a crash loses what came after the last one', fix);
  const hostedFix = "Turn on the append-only file in your provider's settings.";
  return warning('no append-only file, and CONFIG is forbidden, so snapshots are unknown', hostedFix);
}

function memory(server: Server): Verdict {
  const { info } = server;
  const used = info.used_memory_human ?? 'an unknown amount';
  const { limitBytes, share } = memoryOf(server);
  if (limitBytes === 0) return ok(`${used} used, with no maxmemory`);
  const limit = Number(info.maxmemory)
    ? info.maxmemory_human
    : `the machine's ${info.total_system_memory_human}`;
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

/** The verdict of a check that fails by throwing. */
const attempt = (work: Promise<unknown>, passed: string, fix: string): Promise<Verdict> =>
  work.then(
    () => ok(passed),
    (error: unknown) => problem(messageOf(error), fix),
  );

const ACL_FIX = 'Give the user the ACL rule in docs/deploy.md.';
const CONNECTION_FIX =
  'Check that Redis runs, the address and password in REDIS_URL, and for TLS, REDIS_CA_FILE and REDIS_TLS_SERVERNAME.';

/** The checks made once, on a Redis that answers. */
const STORE_CHECKS: Record<string, (store: Store) => Promise<Verdict>> = {
  writes(store) {
    const fix =
      'Connect to a master that has free memory, a working disk and the replicas that REDIS_REPLICAS asks for.';
    return attempt(checkWritable(store), 'Redis takes them', fix);
  },
  permissions(store) {
    const { redis, keyspace } = store;
    const tried = store.use(async () => {
      await redis.eval("return redis.call('EXISTS', KEYS[1])", 1, `${keyspace.queuePrefix}:ordertally-probe`);
      // A channel beside the change feed's, so that no subscriber hears it.
      await redis.publish(`${keyspace.prefix}doctor`, '');
    });
    return attempt(tried, 'keys, scripts and channels are allowed', ACL_FIX);
  },
  format(store) {
    const checked = store.use(() => checkFormat(store, false));
    const fix = 'Use the release, HASH_TAGS and KEY_PREFIX that wrote the data.';
    return attempt(checked, 'this release can read what is stored', fix);
  },
  async data(store) {
    const lostAt = await store.use(() => readLoss(store));
    return lostAt === null ? ok('no loss is on record') : problem(describeLoss(lostAt), LOSS_FIX);
  },
  async rollup(store) {
    // A Redis that runs no scripts has a finding of its own.
    const fault = (await store.use(() => readMarketState(store)).catch(() => null))?.fault;
    const fix = 'Give the rollup process a writable ROLLUP_DIR with free space, and enough ROLLUP_MEMORY.';
    return fault ? problem(fault, fix) : ok('it reports no fault');
  },
};

export interface Finding extends Verdict {
  check: string;
  /** The master it is about, on Cluster. */
  node?: string | undefined;
}

async function checkRedis(store: Store): Promise<Finding[]> {
  const findings: Finding[] = [{ check: 'connection', ...ok(store.address.label) }];
  try {
    for (const server of await store.use(() => readServers(store))) {
      const node = store.isCluster ? `${server.node.options.host}:${server.node.options.port}` : undefined;
      for (const [check, judge] of Object.entries(SERVER_CHECKS))
        findings.push({ check, node, ...(await judge(server)) });
    }
    for (const [check, judge] of Object.entries(STORE_CHECKS))
      findings.push({ check, ...(await judge(store)) });
    return findings;
  } catch (error) {
    const found = messageOf(error);
    return [{ check: 'connection', ...problem(found, found.includes('NOPERM') ? ACL_FIX : CONNECTION_FIX) }];
  }
}

async function checkRows(store: Store, config: Config): Promise<Verdict> {
  if (config.ROW_SOURCE) {
    const fix = 'Check that the source is up, and ROW_SOURCE, ROW_TABLE and ROW_KEY.';
    return attempt(checkRowSource(config), 'it answers', fix);
  }
  // A Redis that cannot be read has a finding of its own.
  const scheduled = await store.use(() => store.redis.zcard(rowKeys(store.keyspace).schedule)).catch(() => 0);
  const fix = 'Set ROW_SOURCE for the cache-row process, and here to have it checked.';
  return scheduled > 0 ? warning('none is set, but rows are scheduled', fix) : ok('none is set');
}

/** Checks everything that the fleet relies on. A failure is a finding, not an error. */
export async function diagnose(store: Store, config: Config): Promise<Finding[]> {
  const [findings, rows] = await Promise.all([checkRedis(store), checkRows(store, config)]);
  return [...findings, { check: 'row source', ...rows }];
}
