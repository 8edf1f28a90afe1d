import { Command } from 'commander';

export const command = new Command('pause').action(() => {
  throw new Error('The pause command is not built yet');
});
