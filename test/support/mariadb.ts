import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import which from 'which';
import { freePort } from '../../cli/local/redis-server.js';
import { tempFolder } from './servers.js';
import { until } from './until.js';

/** A throwaway MariaDB on loopback, with an empty database `shop`. It needs `mariadbd` installed, but no service. */
export async function startMariadb(settings: string[] = []) {
  const program = await which('mariadbd', { path: `${process.env.PATH}:/usr/sbin`, nothrow: true });
  if (!program) throw new Error('MariaDB is not installed. On Debian: apt-get install mariadb-server-core');
  const [port, folder] = [await freePort(), tempFolder()];
  mkdirSync(join(folder, 'data'));
  // Without grant tables it starts on an empty folder, and takes any user.
  const args = [
    '--no-defaults',
    '--skip-grant-tables',
    '--bind-address=127.0.0.1',
    '--innodb-log-file-size=4M',
    '--character-set-server=utf8mb4',
    `--port=${port}`,
    `--user=${userInfo().username}`,
    `--datadir=${folder}/data`,
    `--socket=${folder}/socket`,
    ...settings,
  ];
  const server = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  const [ended, kill] = [once(server, 'close'), () => server.kill('SIGKILL')];
  process.once('exit', kill);
  let log = '';
  server.stderr.on('data', (text) => {
    log += text;
  });
  await until(() => {
    if (server.exitCode !== null) throw new Error(`MariaDB ended:\n${log}`);
    return log.includes('ready for connections');
  }, 60_000);

  const admin = await createConnection({ host: '127.0.0.1', port, user: 'root', multipleStatements: true });
  await admin.query('CREATE DATABASE shop; USE shop; SET autocommit = 1');
  return {
    url: `mysql://root@127.0.0.1:${port}/shop`,
    server,
    /** Runs statements. Given only one, it gives its rows. */
    sql: async (text: string) => (await admin.query(text))[0],
    async stop() {
      admin.destroy();
      kill();
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
