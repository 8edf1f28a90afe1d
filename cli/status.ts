import { Command } from 'commander';

export const command = new Command('status').action(() => {
  throw new Error('The status command is not built yet');
});
