import { Command } from 'commander';

export const command = new Command('import').action(() => {
  throw new Error('The import command is not built yet');
});
