import { Command } from 'commander';

export const command = new Command('dead').action(() => {
  throw new Error('The dead command is not built yet');
});
