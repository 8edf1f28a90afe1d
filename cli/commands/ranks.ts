import type { MarketRanks, SellersProduct } from '../../shared/rankings/market/queries.js';
import type { Ranks, RanksQuery } from '../../shared/rankings/read/queries.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { printAnswer, type ReadFlags, rankingCommand, subjectOf } from '../read/options.js';
import { titleOf } from '../read/tables.js';
import { table } from '../terminal.js';

function inPairs(ids: string[]): SellersProduct[] {
  if (ids.length % 2) throw new OrdertallyError('With --market, give a seller before each product');
  return ids.flatMap((productId, at) => (at % 2 ? { sellerId: ids[at - 1] as string, productId } : []));
}

function ranksTable(ranks: Ranks | MarketRanks): string {
  const header = [
    '#',
    ...('sellerId' in ranks ? [] : ['Seller']),
    'Product',
    ...(ranks.items[0]?.categories ? ['In categories'] : []),
  ];
  const rows = ranks.items.map((item) => [
    item.rank?.toLocaleString('en') ?? '-',
    ...('sellerId' in item ? [item.sellerId] : []),
    item.productId,
    ...(item.categories
      ? [item.categories.map(({ category, rank }) => `${category} ${rank ?? '-'}`).join(', ')]
      : []),
  ]);
  return `${titleOf(ranks)}, by ${ranks.by}\n\n${table(header, rows, ['#'])}`;
}

export const command = rankingCommand('ranks', 'all', 'product or parent')
  .description('print the ranks of up to 200 products')
  .option('--in-categories', "add each product's rank in each of its categories")
  .argument('<seller>')
  .argument('<product...>', 'with --market, each further product follows its own seller')
  .action((seller: string, products: string[], flags: ReadFlags & RanksQuery) => {
    subjectOf(flags.market ? undefined : seller, flags);
    return printAnswer<Ranks | MarketRanks>(
      flags,
      (client) =>
        flags.market
          ? client.market.ranks(inPairs([seller, ...products]), flags)
          : client.ranks(seller, products, flags),
      ranksTable,
    );
  });
