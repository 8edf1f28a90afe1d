import { Argument, Command } from 'commander';
import { runProcess } from '../../shared/runtime/process/process.js';
import { PROCESSES } from '../../workers/index.js';
import { findConfig } from '../connect.js';

export const command = new Command('work')
  .description('run one process of the fleet')
  .addArgument(new Argument('<process>', 'its name in the Procfile').choices(Object.keys(PROCESSES)))
  .action(async (name: string) => {
    const config = await findConfig();
    const { start } = await (PROCESSES[name] as (typeof PROCESSES)[string])();
    // Exits outright: a connection to a Redis that is away would keep the process alive.
    process.exit(await runProcess({ [name]: start }, config, () => process.send?.('started')));
  });
