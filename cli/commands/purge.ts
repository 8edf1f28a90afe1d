import { Command } from 'commander';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

export const command = new Command('purge')
  .description("remove a seller's rankings, orders and time zone for good")
  .argument('<seller>')
  .action((seller: string) =>
    connected(async ({ client }) => {
      const removed = await client.purge(seller);
      console.log(`${removed ? 'Purged' : 'Nothing was stored for'} seller ${printable(seller)}`);
    }),
  );
