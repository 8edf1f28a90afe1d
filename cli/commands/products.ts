import { Command } from 'commander';
import type { FoundProducts, SearchQuery } from '../../shared/rankings/catalogue/read.js';
import { limitOption, offsetOption, printAnswer, type ReadFlags } from '../read/options.js';
import { shorten } from '../read/tables.js';
import { counted, table } from '../terminal.js';

function productsTable({ total, items }: FoundProducts): string {
  const title = `${items.length} of ${counted(total, 'product')}`;
  const rows = items.map(({ productId, name, parentId, categories }) => [
    productId,
    shorten(name),
    parentId ?? '',
    categories.join(', '),
  ]);
  return rows.length > 0 ? `${title}\n\n${table(['Product', 'Name', 'Parent', 'Categories'], rows)}` : title;
}

export const command = new Command('products')
  .description("list or search a seller's products")
  .argument('<seller>')
  .option('--search <text>', 'the start of an id or name, in any case')
  .addOption(limitOption())
  .addOption(offsetOption())
  .option('--json', 'print the HTTP body')
  .action((seller: string, flags: ReadFlags & SearchQuery) =>
    printAnswer(flags, (client) => client.products(seller, flags), productsTable),
  );
