import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import which from 'which';
import { freePort } from '../../cli/local/redis-server.js';
import { tempFolder } from './servers.js';
import { until } from './until.js';

/** What `mariadb-install-db` would run, which does not work with the server's core package alone. */
function grantTables(program: string) {
  const start = ['mysql/mysql', 'mariadb/mariadb']
    .map((name) => join(program, '../../share', `${name}_system_tables`))
    .find((path) => existsSync(`${path}.sql`));
  const texts = ['', '_data'].map((end) => readFileSync(`${start}${end}.sql`, 'utf8'));
  return ['CREATE DATABASE mysql;', 'USE mysql;', 'SET @auth_root_socket = NULL;', ...texts].join('\n');
}

/**
 * A throwaway MariaDB on loopback, with an empty database `shop`. It needs `mariadbd` installed, but no service.
 * Without `grants` it starts on an empty folder, and takes any user.
 */
export async function startMariadb(settings: string[] = [], { grants = false } = {}) {
  const program = await which('mariadbd', { path: `${process.env.PATH}:/usr/sbin`, nothrow: true });
  if (!program) throw new Error('MariaDB is not installed. On Debian: apt-get install mariadb-server-core');
  const [port, folder] = [await freePort(), tempFolder()];
  mkdirSync(join(folder, 'data'));
  const files = [
    '--no-defaults',
    '--innodb-log-file-size=4M',
    `--user=${userInfo().username}`,
    `--datadir=${folder}/data`,
  ];
  if (grants)
    execFileSync(program, [...files, '--bootstrap'], { input: grantTables(program), stdio: 'pipe' });
  const args = [
    ...files,
    ...(grants ? [] : ['--skip-grant-tables']),
    '--bind-address=127.0.0.1',
    '--character-set-server=utf8mb4',
    `--port=${port}`,
    `--socket=${folder}/socket`,
    ...settings,
  ];
  let [ended, admin] = [];
  const kill = () => mariadb.server.kill('SIGKILL');

  async function start() {
    const server = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'], detached: true });
    [mariadb.server, ended] = [server, once(server, 'close')];
    let log = '';
    server.stderr.on('data', (text) => {
      log += text;
    });
    await until(() => {
      if (server.exitCode !== null) throw new Error(`MariaDB ended:\n${log}`);
      return log.includes('ready for connections');
    }, 60_000);
    admin = await createConnection({ host: '127.0.0.1', port, user: 'root', multipleStatements: true });
    await admin.query('CREATE DATABASE IF NOT EXISTS shop; USE shop; SET autocommit = 1');
  }
  async function end() {
    admin.destroy();
    kill();
    await ended;
  }

  const mariadb = {
    url: `mysql://root@127.0.0.1:${port}/shop`,
    server: undefined,
    /** Runs statements. Given only one, it gives its rows. */
    sql: async (text: string) => (await admin.query(text))[0],
    /** Kills it, runs `meanwhile`, and starts it again with its data. */
    async restart(meanwhile = async () => {}) {
      await end();
      await meanwhile();
      await start();
    },
    async stop() {
      await end();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  process.once('exit', kill);
  await start();
  return mariadb;
}
