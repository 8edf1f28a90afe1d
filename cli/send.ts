import { Command } from 'commander';

export const command = new Command('send').action(() => {
  throw new Error('The send command is not built yet');
});
