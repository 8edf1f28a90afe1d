import { Argument, Command } from 'commander';
import { migrate } from '../../shared/migrations/migrate.js';
import type { Config } from '../../shared/runtime/process/config.js';
import { runProcess } from '../../shared/runtime/process/process.js';
import { PROCESSES } from '../../workers/index.js';
import { findConfig } from '../connect.js';

/** Runs these processes as parts of this one, and gives the exit status. */
export async function work(names: string[], config: Config, onStarted: () => void): Promise<number> {
  const parts = await Promise.all(names.map(async (name) => [name, (await PROCESSES[name]?.())?.start]));
  return runProcess({ parts: Object.fromEntries(parts), config, prepare: migrate }, onStarted);
}

export const command = new Command('work')
  .description('run one process of the fleet')
  .addArgument(new Argument('<process>', 'its name in the Procfile').choices(Object.keys(PROCESSES)))
  .action(async (name: string) => {
    // Exits outright: a connection to a Redis that is away would keep the process alive.
    process.exit(await work([name], await findConfig(), () => process.send?.('started')));
  });
