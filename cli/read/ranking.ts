import type { Command } from 'commander';
import type { MarketRanking } from '../../shared/rankings/market/queries.js';
import { columnsFor, rankingCsv } from '../../shared/rankings/read/csv.js';
import type { AnyRanking } from '../../shared/rankings/read/queries.js';
import type { Connected } from '../connect.js';
import {
  csvOption,
  decimalsOption,
  limitOption,
  offsetOption,
  printAnswer,
  type ReadFlags,
} from './options.js';
import { rankingTable } from './tables.js';

export interface PageFlags extends ReadFlags {
  csv?: true;
  group?: string | undefined;
  category?: unknown;
}

/** Adds the options of a command that prints a page of rows. */
export const paged = (command: Command): Command =>
  command
    .addOption(limitOption())
    .addOption(offsetOption())
    .addOption(decimalsOption())
    .addOption(csvOption());

/** Prints it as a table, JSON or CSV, whose last columns are `more`. */
export function printRanking(
  flags: PageFlags,
  ask: (client: Connected['client']) => Promise<AnyRanking | MarketRanking>,
  ...more: string[]
): Promise<void> {
  return printAnswer(flags, ask, (ranking, decimals) =>
    flags.csv
      ? rankingCsv(
          ranking,
          flags.decimals,
          columnsFor({ ...flags, by: ranking.by }, flags.market === true, ...more),
        ).slice(0, -1)
      : rankingTable(ranking, decimals, process.stdout.isTTY, flags.group),
  );
}
