import { Option } from 'commander';
import {
  type MarketRanking,
  type MarketTopQuery,
  marketColumns,
} from '../../shared/rankings/market/queries.js';
import { columnsFor, rankingCsv } from '../../shared/rankings/read/csv.js';
import type { AnyRanking, AnyTopQuery } from '../../shared/rankings/read/queries.js';
import {
  ALL_GROUPS,
  checkSubject,
  decimalsOption,
  limitOption,
  offsetOption,
  printAnswer,
  type ReadFlags,
  rankingCommand,
} from '../read/options.js';
import { rankingTable } from '../read/tables.js';

export const command = rankingCommand('top', 'all', ALL_GROUPS)
  .description("print a seller's best sellers, or the market's")
  .argument('[seller]')
  .addOption(limitOption())
  .addOption(offsetOption())
  .option('--compare', 'add each rank in the period before')
  .addOption(decimalsOption())
  .addOption(
    new Option('--csv', 'print CSV, with revenue in minor units unless --decimals is given').conflicts(
      'json',
    ),
  )
  .action((seller: string | undefined, flags: ReadFlags & AnyTopQuery & MarketTopQuery & { csv?: true }) => {
    checkSubject(seller, flags);
    const columns = flags.market ? marketColumns(flags) : columnsFor(flags);
    return printAnswer<AnyRanking | MarketRanking>(
      flags,
      (client) => (seller === undefined ? client.market.top(flags) : client.top(seller, flags)),
      (ranking, decimals) =>
        flags.csv
          ? rankingCsv(ranking, flags.decimals, columns).slice(0, -1)
          : rankingTable(ranking, decimals, process.stdout.isTTY, flags.group),
    );
  });
