import { Command } from 'commander';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

export const command = new Command('purge')
  .description('remove all that Redis has of a seller for good, its events in jobs too')
  .argument('<seller>')
  .action((seller: string) =>
    connected(async ({ client }) => {
      const removed = await client.purge(seller);
      console.log(`${removed ? 'Purged' : 'Nothing was stored for'} seller ${printable(seller)}`);
    }),
  );
