import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { homePath } from '../../cli/local/redis-server.js';
import { tempFolder } from './servers.js';

/** An empty ORDERTALLY_HOME for the running test. It borrows a Redis program that was fetched already. */
export function privateHome({ borrow = true } = {}) {
  const home = tempFolder();
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  for (const name of borrow ? ['redis-conda-forge', 'redis-apt', 'redis-valkey'] : []) {
    if (existsSync(homePath(name))) symlinkSync(homePath(name), join(home, name));
  }
  return { ORDERTALLY_HOME: home, REDIS_SERVER: borrow ? process.env.REDIS_SERVER : undefined };
}
