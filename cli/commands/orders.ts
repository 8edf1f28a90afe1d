import { once } from 'node:events';
import { Command, Option } from 'commander';
import type { ListedOrder, OrdersQuery } from '../../shared/client/index.js';
import { cell } from '../../shared/rankings/read/csv.js';
import { decimalsOf } from '../../shared/rankings/sellers/currency.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { connected } from '../connect.js';
import { counted, Progress, printable } from '../terminal.js';

const CHUNK = 65_536;
const COLUMNS =
  'orderId,creditId,revision,occurredAt,day,cancelled,productId,quantity,amount,units,revenue,attributes';

/** A row for each line, and one for an order that has none. */
function csvRows(item: ListedOrder): string {
  const rows = (item.lines.length > 0 ? item.lines : [{}]).map((line) => {
    const fields: Record<string, unknown> = { ...item, ...line, attributes: JSON.stringify(item.attributes) };
    return COLUMNS.split(',').map((name) =>
      typeof fields[name] === 'string' ? cell(fields[name]) : fields[name],
    );
  });
  return rows.map((row) => `${row.join(',')}\n`).join('');
}

const jsonLine = (item: ListedOrder): string => `${JSON.stringify(item)}\n`;

function idLine(item: ListedOrder): string {
  if (!('orderId' in item)) return '';
  if (!/[\r\n]/.test(item.orderId)) return `${item.orderId}\n`;
  throw new OrdertallyError(`Order ${JSON.stringify(item.orderId)} has a line break in its id; use --json`);
}

function textLine(item: ListedOrder, money: (amount: number) => string): string {
  const parts = [
    item.day ?? 'no purchase',
    'orderId' in item ? `order ${item.orderId}` : `credit ${item.creditId}`,
    ...Object.entries(item.attributes ?? {}).map(([key, value]) => `${key}:${value}`),
    item.cancelled && 'cancelled',
    item.refunds.length > 0 && counted(item.refunds.length, 'refund'),
    item.lines
      .map(({ productId, units, revenue }) => `${units} × ${productId} for ${money(revenue)}`)
      .join(', '),
  ];
  return `${printable(parts.filter(Boolean).join('  '))}\n`;
}

type Options = OrdersQuery & { json?: true; csv?: true; ids?: true };

export const command = new Command('orders')
  .description("list a seller's orders and credits as they are counted, in no set sequence")
  .argument('<seller>')
  .option('--period <period>', 'as for top', 'all')
  .option('--product <id>', 'only those with a line of this product')
  .option('--where <key:value>', 'only those with this attribute, as for top', (text, all: string[] = []) => [
    ...all,
    text,
  ])
  .option('--cancelled', 'only cancelled orders')
  .addOption(new Option('--json', 'print one a line, as JSON').conflicts(['csv', 'ids']))
  .addOption(new Option('--csv', 'print a row for each line, with money in minor units').conflicts('ids'))
  .option('--ids', "print only the orders' ids, as uncancel reads them")
  .action((seller: string, { json, csv, ids, ...query }: Options) =>
    connected(async ({ client, config }) => {
      const decimals = decimalsOf((await client.seller(seller)).currency, config.CURRENCY_DECIMALS);
      const format = new Intl.NumberFormat('en', { minimumFractionDigits: decimals });
      const money = (amount: number): string => format.format(`${amount}e-${decimals}` as `${number}`);
      const toText = (json && jsonLine) || (csv && csvRows) || (ids && idLine) || textLine;
      const progress = new Progress();
      // On a terminal the orders themselves are the sign of progress.
      const onProgress = process.stdout.isTTY
        ? undefined
        : (share: number): void => progress.show('Listing', share, 1);

      let [text, count] = [csv ? `${COLUMNS}\n` : '', 0];
      try {
        for await (const item of client.orders(seller, query, { onProgress })) {
          count++;
          text += toText(item, money);
          if (text.length < CHUNK) continue;
          if (!process.stdout.write(text)) await once(process.stdout, 'drain');
          text = '';
        }
      } finally {
        progress.stop();
      }
      process.stdout.write(text);
      if (count === 0) console.error(`Seller ${printable(seller)} has no such orders`);
    }),
  );
