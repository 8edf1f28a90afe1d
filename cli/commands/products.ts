import type { MarketProducts } from '../../shared/rankings/market/queries.js';
import type { FoundProducts, SearchQuery } from '../../shared/rankings/read/queries.js';
import {
  categoryOption,
  limitOption,
  offsetOption,
  printAnswer,
  type ReadFlags,
  readCommand,
  subjectOf,
} from '../read/options.js';
import { shorten } from '../read/tables.js';
import { counted, table } from '../terminal.js';

function productsTable(found: FoundProducts | MarketProducts): string {
  const title = `${found.items.length} of ${counted(found.total, 'product')}`;
  const rows = found.items.map((item) => [
    ...('sellerId' in item ? [item.sellerId] : []),
    item.productId,
    shorten(item.name),
    item.parentId ?? '',
    item.categories.join(', '),
  ]);
  const header = [...('lagMs' in found ? ['Seller'] : []), 'Product', 'Name', 'Parent', 'Categories'];
  return rows.length > 0 ? `${title}\n\n${table(header, rows)}` : title;
}

export const command = readCommand('products')
  .description("list or search a seller's products, or the market's")
  .argument('[seller]')
  .option('--search <text>', 'part of an id or name; case and accents do not matter')
  .addOption(categoryOption())
  .addOption(limitOption())
  .addOption(offsetOption())
  .action((given: string | undefined, flags: ReadFlags & SearchQuery) => {
    const seller = subjectOf(given, flags);
    return printAnswer<FoundProducts | MarketProducts>(
      flags,
      (client) => (seller === undefined ? client.market.products(flags) : client.products(seller, flags)),
      productsTable,
    );
  });
