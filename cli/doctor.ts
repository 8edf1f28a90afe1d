import { Command } from 'commander';

export const command = new Command('doctor').action(() => {
  throw new Error('The doctor command is not built yet');
});
