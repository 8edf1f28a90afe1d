import { rowKeys } from '../rows/keys.js';
import { checkRowSource } from '../rows/sources/open.js';
import { messageOf } from '../runtime/errors.js';
import type { Config } from '../runtime/process/config.js';
import { checkWritable } from '../runtime/process/probes.js';
import { checkFormat } from '../runtime/redis/format.js';
import { describeLoss, LOSS_FIX, readLoss } from '../runtime/redis/loss.js';
import { readServers } from '../runtime/redis/servers.js';
import type { Store } from '../runtime/redis/store.js';
import { ok, problem, SERVER_CHECKS, type Verdict, warning } from './server-checks.js';

export interface Finding extends Verdict {
  check: string;
  /** The master it is about, on Cluster. */
  node?: string | undefined;
}

/** Runs a check that fails by throwing. `work` gives what to say if it passes. */
async function attempt(check: string, mend: string, work: () => Promise<string>): Promise<Finding> {
  return { check, ...(await work().then(ok, (error) => problem(messageOf(error), mend))) };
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

const ACL_MEND = 'Give the user the ACL rule in docs/deploy.md.';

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
    attempt('permissions', ACL_MEND, async () => {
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
  const mend = 'Set ROW_SOURCE for the cache-row process, and here to have it checked.';
  return {
    check,
    ...(scheduled > 0 ? warning('none is set, but rows are scheduled', mend) : ok('none is set')),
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
    ];
  } catch (error) {
    const found = messageOf(error);
    const mend = found.includes('NOPERM')
      ? ACL_MEND
      : 'Check that Redis runs, the address and password in REDIS_URL, and for TLS, REDIS_CA_FILE and REDIS_TLS_SERVERNAME.';
    return [{ check, ...problem(found, mend) }];
  }
}

/** Checks everything that the fleet relies on. A failure is a finding, not an error. */
export async function diagnose(store: Store, config: Config): Promise<Finding[]> {
  return (await Promise.all([checkRedis(store), checkRows(store, config)])).flat();
}
