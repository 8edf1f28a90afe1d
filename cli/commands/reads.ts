/** The commands that ask about a seller or the market. Their flags are the client's queries, which it checks. */
import { Command } from 'commander';
import type * as market from '../../shared/rankings/market/queries.js';
import { columnsFor, rankingCsv } from '../../shared/rankings/read/csv.js';
import type * as read from '../../shared/rankings/read/queries.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import type { Connected } from '../connect.js';
import {
  categoryOption,
  compareOption,
  decimalsOption,
  pagedCommand,
  pagedRankingCommand,
  periodOption,
  printAnswer,
  type ReadFlags,
  rankingCommand,
  readCommand,
  subjectOf,
  whereOption,
} from '../read/options.js';
import { attributesTable, productsTable, rankingTable, ranksTable, summaryTable } from '../read/tables.js';
import { printable, wholeNumber } from '../terminal.js';

const GROUPS = 'product, parent, category or attribute:<key>; in the market also item or seller';

/** Prints a ranking as a table, JSON or CSV. The CSV ends with `moreColumns`. */
function printRanking(
  flags: ReadFlags & { csv?: true; group?: string | undefined; category?: unknown },
  ask: (client: Connected['client']) => Promise<read.AnyRanking | market.MarketRanking>,
  ...moreColumns: string[]
): Promise<void> {
  return printAnswer(flags, ask, (ranking, decimals) => {
    if (!flags.csv) return rankingTable(ranking, decimals, process.stdout.isTTY, flags.group);
    const columns = columnsFor({ ...flags, by: ranking.by }, flags.market === true, ...moreColumns);
    return rankingCsv(ranking, flags.decimals, columns).slice(0, -1);
  });
}

const top = pagedRankingCommand(rankingCommand('top', 'all', GROUPS))
  .description("print a seller's best sellers, or the market's")
  .argument('[seller]')
  .addOption(compareOption('add each rank in'))
  .action((given: string | undefined, flags: ReadFlags & read.AnyTopQuery & market.MarketTopQuery) => {
    const seller = subjectOf(given, flags);
    return printRanking(flags, (client) =>
      seller === undefined ? client.market.top(flags) : client.top(seller, flags),
    );
  });

const summary = readCommand('summary')
  .description('print what a seller, or the market, sold in all')
  .argument('[seller]')
  .addOption(compareOption('add the totals of'))
  .addOption(periodOption('all'))
  .addOption(categoryOption())
  .addOption(whereOption())
  .option('--delisted', 'add a row for what delisted products add')
  .option('--days', 'add a row for each day')
  .addOption(decimalsOption())
  .action((given: string | undefined, flags: ReadFlags & read.SummaryQuery & { days?: true }) => {
    const seller = subjectOf(given, flags);
    return printAnswer<read.Summary | market.MarketSummary>(
      flags,
      (client) => (seller === undefined ? client.market.summary(flags) : client.summary(seller, flags)),
      (totals, decimals) => summaryTable(totals, decimals, flags.days ?? false),
    );
  });

const movers = pagedRankingCommand(rankingCommand('movers', '7d', GROUPS))
  .description('print the rows that gained most on the period before')
  .argument('[seller]')
  .addOption(compareOption('compare with'))
  .action((given: string | undefined, flags: ReadFlags & read.MoversQuery & market.MarketMoversQuery) => {
    const seller = subjectOf(given, flags);
    return printRanking(
      flags,
      (client) => (seller === undefined ? client.market.movers(flags) : client.movers(seller, flags)),
      'previousRank',
      'gain',
    );
  });

function inPairs(ids: string[]): market.SellersProduct[] {
  if (ids.length % 2) throw new OrdertallyError('With --market, give a seller before each product');
  return ids.flatMap((productId, at) => (at % 2 ? { sellerId: ids[at - 1] as string, productId } : []));
}

const ranks = rankingCommand('ranks', 'all', 'product or parent')
  .description('print the ranks of up to 200 products')
  .argument('<seller>')
  .argument('<product...>', 'with --market, each further product follows its own seller')
  .option('--in-categories', "add each product's rank in each of its categories")
  .action((seller: string, ids: string[], flags: ReadFlags & read.RanksQuery) => {
    subjectOf(flags.market ? undefined : seller, flags);
    return printAnswer<read.Ranks | market.MarketRanks>(
      flags,
      (client) =>
        flags.market
          ? client.market.ranks(inPairs([seller, ...ids]), flags)
          : client.ranks(seller, ids, flags),
      ranksTable,
    );
  });

const together = pagedRankingCommand(new Command('together'))
  .description('print what is bought with a product')
  .argument('<seller>')
  .argument('<product>')
  .addOption(periodOption('90d'))
  .addOption(categoryOption())
  .addOption(whereOption())
  .option('--min <n>', 'the fewest orders that must have both', wholeNumber, 2)
  .option('--group <row>', 'what a row is: product or parent', 'product')
  .option('--json', 'print the HTTP body')
  .action((seller: string, product: string, flags: ReadFlags & read.TogetherQuery) =>
    printRanking(flags, (client) => client.together(seller, product, flags)),
  );

const categories = readCommand('categories')
  .description('list the categories in use')
  .argument('[seller]')
  .action((given: string | undefined, flags: ReadFlags) => {
    const seller = subjectOf(given, flags);
    return printAnswer(
      flags,
      (client) => (seller === undefined ? client.market.categories(flags) : client.categories(seller)),
      ({ items }) => items.map(printable).join('\n'),
    );
  });

const attributes = readCommand('attributes')
  .description("list the orders' attributes, each with its values of most orders")
  .argument('[seller]')
  .action((given: string | undefined, flags: ReadFlags) => {
    const seller = subjectOf(given, flags);
    return printAnswer(
      flags,
      (client) => (seller === undefined ? client.market.attributes(flags) : client.attributes(seller)),
      attributesTable,
    );
  });

const products = pagedCommand(readCommand('products'))
  .description("list or search a seller's products, or the market's")
  .argument('[seller]')
  .option('--search <text>', 'part of an id or name; case and accents do not matter')
  .addOption(categoryOption())
  .action((given: string | undefined, flags: ReadFlags & read.SearchQuery) => {
    const seller = subjectOf(given, flags);
    return printAnswer<read.FoundProducts | market.MarketProducts>(
      flags,
      (client) => (seller === undefined ? client.market.products(flags) : client.products(seller, flags)),
      productsTable,
    );
  });

export const commands = [top, summary, movers, ranks, together, categories, attributes, products];
