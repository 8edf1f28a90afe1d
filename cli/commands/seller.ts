import { Command } from 'commander';
import type { Seller, SellerSettings } from '../../shared/rankings/sellers/settings.js';
import { printAnswer } from '../read/options.js';
import { printable } from '../terminal.js';

type Options = SellerSettings & { json?: true; defaultPublic?: true };

function describe(seller: Seller): string {
  const { timeZone, timeZoneFixed, sealedDays, closedBefore } = seller;
  const facts = {
    Seller: seller.sellerId,
    Name: seller.name ?? 'none',
    Currency: seller.currency ?? 'none',
    'Time zone': `${timeZone ?? 'none'}${timeZoneFixed ? ', fixed by a sale' : ''}`,
    Public: seller.public ? 'yes' : 'no',
    'In market': seller.inMarket ? 'yes' : 'no',
    ...(closedBefore && { Closed: `days before ${closedBefore}` }),
    ...(sealedDays.length > 0 && { 'Sealed days': `${sealedDays.length}, the last ${sealedDays.at(-1)}` }),
  };
  return Object.entries(facts)
    .map(([name, value]) => name.padEnd(13) + printable(value))
    .join('\n');
}

export const command = new Command('seller')
  .description("show a seller's settings, and change those that are given")
  .argument('<seller>')
  .option('--name <name>', "the shop's name; '' removes it")
  .option('--currency <code>', "ISO 4217, such as EUR; '' removes it. Nothing is converted")
  .option('--relabel', 'allow another currency after a sale; the amounts stay as they are')
  .option('--time-zone <zone>', 'in which its days are counted; the first sale fixes it')
  .option('--public', 'open its storefront routes')
  .option('--no-public', 'close them')
  .option('--default-public', 'leave that to PUBLIC_SELLERS')
  .option('--in-market', 'count it in the market')
  .option('--no-in-market', 'leave it out')
  .option('--json', 'print the HTTP body')
  .action((sellerId: string, { json, defaultPublic, ...settings }: Options) => {
    if (defaultPublic) settings.public = null;
    if (settings.currency === '') settings.currency = null;
    const changes = Object.keys(settings).length > 0;
    return printAnswer(
      { json },
      (client) => (changes ? client.setSeller(sellerId, settings) : client.seller(sellerId)),
      describe,
    );
  });
