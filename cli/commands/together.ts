import { Command } from 'commander';
import type { TogetherQuery } from '../../shared/rankings/read/queries.js';
import { categoryOption, periodOption, whereOption } from '../read/options.js';
import { type PageFlags, paged, printRanking } from '../read/ranking.js';
import { wholeNumber } from '../terminal.js';

export const command = paged(new Command('together'))
  .description('print what is bought with a product')
  .argument('<seller>')
  .argument('<product>')
  .addOption(periodOption('90d'))
  .addOption(categoryOption())
  .addOption(whereOption())
  .option('--min <n>', 'the fewest orders that must have both', wholeNumber, 2)
  .option('--group <row>', 'what a row is: product or parent', 'product')
  .option('--json', 'print the HTTP body')
  .action((seller: string, product: string, flags: PageFlags & TogetherQuery) =>
    printRanking(flags, (client) => client.together(seller, product, flags)),
  );
