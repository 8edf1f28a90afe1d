import type { MarketMoversQuery } from '../../shared/rankings/market/queries.js';
import type { MoversQuery } from '../../shared/rankings/read/queries.js';
import { ALL_GROUPS, compareOption, rankingCommand, subjectOf } from '../read/options.js';
import { type PageFlags, paged, printRanking } from '../read/ranking.js';

export const command = paged(rankingCommand('movers', '7d', ALL_GROUPS))
  .addOption(compareOption('compare with'))
  .description('print the rows that gained most on the period before')
  .argument('[seller]')
  .action((given: string | undefined, flags: PageFlags & MoversQuery & MarketMoversQuery) => {
    const seller = subjectOf(given, flags);
    return printRanking(
      flags,
      (client) => (seller === undefined ? client.market.movers(flags) : client.movers(seller, flags)),
      'previousRank',
      'gain',
    );
  });
