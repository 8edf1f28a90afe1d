import type { MarketMovers, MarketMoversQuery } from '../../shared/rankings/market/queries.js';
import type { Movers, MoversQuery } from '../../shared/rankings/read/queries.js';
import {
  ALL_GROUPS,
  checkSubject,
  decimalsOption,
  limitOption,
  printAnswer,
  type ReadFlags,
  rankingCommand,
} from '../read/options.js';
import { rankingTable } from '../read/tables.js';

export const command = rankingCommand('movers', '7d', ALL_GROUPS)
  .description('print the rows that gained most on the period before')
  .argument('[seller]')
  .addOption(limitOption())
  .addOption(decimalsOption())
  .action((seller: string | undefined, flags: ReadFlags & MoversQuery & MarketMoversQuery) => {
    checkSubject(seller, flags);
    return printAnswer<Movers | MarketMovers>(
      flags,
      (client) => (seller === undefined ? client.market.movers(flags) : client.movers(seller, flags)),
      (movers, decimals) => rankingTable(movers, decimals, process.stdout.isTTY, flags.group),
    );
  });
