import { Command } from 'commander';

export const command = new Command('link').action(() => {
  throw new Error('The link command is not built yet');
});
