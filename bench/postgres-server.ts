import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { Pool } from 'pg';
import which from 'which';
import { freePort } from '../cli/local/redis-server.js';
import { tempFolder } from '../test/support/servers.js';
import { until } from '../test/support/until.js';

const DEBIAN = '/usr/lib/postgresql';

/** The folder of an installed PostgreSQL's server programs: Debian's newest, else the one on PATH. */
export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const path = [...versions.map((version) => join(DEBIAN, version, 'bin')), process.env.PATH].join(delimiter);
  const initdb = which.sync('initdb', { path, nothrow: true });
  return initdb && dirname(realpathSync(initdb));
}

/** PostgreSQL 18 from conda-forge if micromamba is there to fetch it, else an installed one. */
export function fetchPostgres() {
  // Where an unprivileged user can run it.
  const folder = join(tmpdir(), 'ordertally-postgres');
  if (!existsSync(join(folder, 'bin/initdb')) && which.sync('micromamba', { nothrow: true })) {
    const channel = ['--override-channels', '-c', 'conda-forge'];
    execFileSync('micromamba', ['create', '-y', '-q', '-p', folder, ...channel, 'postgresql=18']);
  }
  const bin = existsSync(join(folder, 'bin/initdb')) ? join(folder, 'bin') : findPostgres();
  if (!bin) throw new Error('This section needs PostgreSQL, or micromamba to fetch it');
  return bin;
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

/** A throwaway PostgreSQL server on loopback, from the programs in `bin`. */
export async function spawnPostgres(bin: string, settings: string[] = []) {
  const [folder, port, user] = [tempFolder(), await freePort(), unprivileged()];
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { LC_ALL: 'C' } };
  const init = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), init, options);
  const args = [
    '-D',
    'data',
    '-h',
    '127.0.0.1',
    '-p',
    `${port}`,
    '-k',
    '',
    ...settings.flatMap((setting) => ['-c', setting]),
  ];
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  // An idle client hears of a shutdown.
  const pool = new Pool({ connectionString: url }).on('error', () => {});
  let [server, exited] = [];
  const kill = () => server.kill('SIGINT');
  process.once('exit', kill);
  async function start() {
    server = spawn(join(bin, 'postgres'), args, { ...options, stdio: 'ignore' });
    exited = once(server, 'close');
    await until(() => pool.query('SELECT 1').catch(() => false));
  }
  await start();
  return {
    url,
    /** Where its settings' relative paths start. */
    data: join(folder, 'data'),
    query: (text: string) => pool.query(text),
    /** Stops it, runs `meanwhile`, and starts it again with its data. */
    async restart(meanwhile = async () => {}) {
      kill();
      await exited;
      await meanwhile();
      await start();
    },
    async stop() {
      await pool.end();
      process.off('exit', kill);
      kill();
      await exited;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
