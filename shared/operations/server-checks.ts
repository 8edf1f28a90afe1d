import { evictionOf, memoryOf, type Server } from '../runtime/redis/servers.js';

/** What one check found. A `problem` loses data or stops the fleet; a `warning` may come to that. */
export interface Verdict {
  level: 'ok' | 'warning' | 'problem';
  found: string;
  mend?: string;
}

export const ok = (found: string): Verdict => ({ level: 'ok', found });
export const warning = (found: string, mend: string): Verdict => ({ level: 'warning', found, mend });
export const problem = (found: string, mend: string): Verdict => ({ level: 'problem', found, mend });

const MEMORY_WARNING = 0.85;
const MEMORY_PROBLEM = 0.95;

/** Undefined where CONFIG is forbidden or renamed, as on most hosted services. INFO tells nearly as much. */
async function setting({ node }: Server, name: string): Promise<string | undefined> {
  const [, value] = (await node.config('GET', name).catch(() => [])) as string[];
  return value;
}

function version({ info }: Server): Verdict {
  const mend = 'Run Redis 7.0 or later, or Valkey.';
  if (!info.redis_version) return warning('the server does not say', mend);
  const found = info.valkey_version ? `Valkey ${info.valkey_version}` : `Redis ${info.redis_version}`;
  return Number.parseInt(info.redis_version, 10) >= 7 ? ok(found) : problem(found, mend);
}

function eviction(server: Server): Verdict {
  const { info } = server;
  const policy = info.maxmemory_policy;
  const mend = 'Set `maxmemory-policy noeviction`.';
  if (!policy) return warning('the server does not say', mend);
  if (evictionOf(server)) return problem(`${policy}: a full Redis would drop the fleet's keys`, mend);
  if (policy !== 'noeviction') return warning(`${policy}: harmless only while maxmemory is unset`, mend);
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
  const mend = 'Run `CONFIG SET appendonly yes`, then put `appendonly yes` in the configuration.';
  const save = await setting(server, 'save');
  if (save === '') return problem('none: a restart loses everything', mend);
  return save
    ? warning('snapshots only: a crash loses what came after the last one', mend)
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
  const mend =
    'Give Redis more memory, drain any backlog, lower SESSION_LIMIT, or close old days with RETENTION.';
  if (share >= MEMORY_PROBLEM) return problem(found, mend);
  return share >= MEMORY_WARNING ? warning(found, mend) : ok(found);
}

/** The checks made on each master. */
export const SERVER_CHECKS: Record<string, (server: Server) => Verdict | Promise<Verdict>> = {
  version,
  eviction,
  persistence,
  memory,
};
