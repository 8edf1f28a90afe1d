import type { MarketSummary } from '../../shared/rankings/market/queries.js';
import type { Summary, SummaryQuery } from '../../shared/rankings/read/queries.js';
import {
  categoryOption,
  compareOption,
  decimalsOption,
  periodOption,
  printAnswer,
  type ReadFlags,
  readCommand,
  subjectOf,
  whereOption,
} from '../read/options.js';
import { money, revenueHeader, titleOf } from '../read/tables.js';
import { type Cell, table } from '../terminal.js';

function summaryTable(summary: Summary | MarketSummary, decimals: number, days: boolean): string {
  const { series, previous, previousFrom, previousTo } = summary;
  const row = (name: string, totals: Pick<Summary, 'orders' | 'units' | 'revenue'>): Cell[] => [
    name,
    totals.orders,
    totals.units,
    money(totals.revenue, decimals),
  ];
  const rows = [
    ...(days ? series.map((totals) => row(totals.day, totals)) : []),
    row('Total', summary),
    ...(summary.delisted
      ? [['Of delisted products', '', summary.delisted.units, money(summary.delisted.revenue, decimals)]]
      : []),
    ...(previous ? [row(`${previousFrom} to ${previousTo}`, previous)] : []),
  ];
  const revenue = revenueHeader(summary);
  return `${titleOf(summary)}\n\n${table(['', 'Orders', 'Units', revenue], rows, [revenue])}`;
}

export const command = readCommand('summary')
  .addOption(compareOption('add the totals of'))
  .description('print what a seller, or the market, sold in all')
  .argument('[seller]')
  .addOption(periodOption())
  .addOption(categoryOption())
  .addOption(whereOption())
  .option('--delisted', 'add a row for what delisted products add')
  .option('--days', 'add a row for each day')
  .addOption(decimalsOption())
  .action((given: string | undefined, flags: ReadFlags & SummaryQuery & { days?: true }) => {
    const seller = subjectOf(given, flags);
    return printAnswer<Summary | MarketSummary>(
      flags,
      (client) => (seller === undefined ? client.market.summary(flags) : client.summary(seller, flags)),
      (summary, decimals) => summaryTable(summary, decimals, flags.days ?? false),
    );
  });
