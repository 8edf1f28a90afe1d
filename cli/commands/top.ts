import { Command, Option } from 'commander';
import { rankingCsv } from '../../shared/rankings/read/csv.js';
import type { Ranking, TopQuery } from '../../shared/rankings/read/queries.js';
import { connected } from '../connect.js';
import { printable, table, wholeNumber } from '../terminal.js';

const BAR_WIDTH = 20;
const NAME_WIDTH = 40;

const INCOMPLETE = {
  retention: 'Incomplete: retention has dropped some days of this period, so their sales are missing.',
  orders: 'Incomplete: the orders of some days were forgotten before they could be counted.',
  filling: 'Incomplete: the figures are being filled in; see `ordertally status`.',
};

function bar(share: number): string {
  const eighths = Math.max(1, Math.round(share * BAR_WIDTH * 8));
  return '█'.repeat(Math.floor(eighths / 8)) + ['', ...'▏▎▍▌▋▊▉'][eighths % 8];
}

function shorten(text: string): string {
  const letters = [...text];
  return letters.length > NAME_WIDTH ? `${letters.slice(0, NAME_WIDTH - 1).join('')}…` : text;
}

export function rankingTable(ranking: Ranking, decimals: number, bars: boolean): string {
  const { sellerId, from, to, timeZone, by, total, items } = ranking;
  const period = from ? `${from === to ? from : `${from} to ${to}`} (${timeZone})` : 'all time';
  const title = `Seller ${printable(sellerId)}, ${period}`;
  if (total === 0) return `${title}: no product has ${by} above 0`;

  const money = new Intl.NumberFormat('en', { minimumFractionDigits: decimals });
  const most = items[0]?.[by] ?? 1;
  const rows = items.map((item) => [
    item.rank,
    item.productId,
    shorten(item.name ?? ''),
    item.units,
    // As text with an exponent, since dividing would round the largest totals.
    money.format(`${item.revenue}e-${decimals}` as `${number}`),
    bars ? bar(item[by] / most) : '',
  ]);
  const header = ['#', 'Product', 'Name', 'Units', 'Revenue', ''];
  return `${title}, by ${by}: ${items.length} of ${total.toLocaleString('en')} products\n\n${table(header, rows, ['Revenue'])}`;
}

export const command = new Command('top')
  .description("print a seller's best sellers")
  .argument('<seller>')
  .option(
    '--period <period>',
    'all, today, yesterday, week, month, 7d, 30d, 2026-12-25, 2026-W52, 2026-12, 2026 or FROM..TO',
    'all',
  )
  .addOption(new Option('--by <figure>', 'what to rank by').choices(['units', 'revenue']).default('units'))
  .option('--limit <n>', 'rows to print, up to 1000', wholeNumber, 50)
  .option('--offset <n>', 'rows to skip', wholeNumber, 0)
  .option('--include-delisted', 'show delisted products too')
  .addOption(new Option('--json', 'print the HTTP body').conflicts('csv'))
  .option('--csv', 'print CSV, with revenue in minor units')
  .action((seller: string, { json, csv, ...query }: TopQuery & { json?: true; csv?: true }) =>
    connected(async ({ client, config }) => {
      const ranking = await client.top(seller, query);
      if (ranking.incomplete) console.error(INCOMPLETE[ranking.incomplete]);
      if (csv) process.stdout.write(rankingCsv(ranking));
      else
        console.log(
          json
            ? JSON.stringify(ranking)
            : rankingTable(ranking, config.CURRENCY_DECIMALS, process.stdout.isTTY),
        );
    }),
  );
