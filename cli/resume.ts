import { Command } from 'commander';

export const command = new Command('resume').action(() => {
  throw new Error('The resume command is not built yet');
});
