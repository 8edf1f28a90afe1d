import type { MarketTopQuery } from '../../shared/rankings/market/queries.js';
import type { AnyTopQuery } from '../../shared/rankings/read/queries.js';
import { ALL_GROUPS, compareOption, rankingCommand, subjectOf } from '../read/options.js';
import { type PageFlags, paged, printRanking } from '../read/ranking.js';

export const command = paged(rankingCommand('top', 'all', ALL_GROUPS))
  .addOption(compareOption('add each rank in'))
  .description("print a seller's best sellers, or the market's")
  .argument('[seller]')
  .action((given: string | undefined, flags: PageFlags & AnyTopQuery & MarketTopQuery) => {
    const seller = subjectOf(given, flags);
    return printRanking(flags, (client) =>
      seller === undefined ? client.market.top(flags) : client.top(seller, flags),
    );
  });
