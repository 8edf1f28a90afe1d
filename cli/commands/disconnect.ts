import { Command } from 'commander';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

export const command = new Command('disconnect')
  .description("forget a seller's shop and its secrets; the figures stay")
  .argument('<seller>')
  .action((seller: string) =>
    connected(async ({ client }) => {
      const name = printable(seller);
      if (await client.shops.disconnect(seller))
        console.log(`Disconnected seller ${name}. Remove the webhooks in the shop too.`);
      else console.log(`Seller ${name} is not connected to a shop`);
    }),
  );
