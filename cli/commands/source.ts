import { Command, Option } from 'commander';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import type { Found } from '../../shared/shops/adapter.js';
import type { List } from '../../shared/shops/connection.js';
import { DatabaseSource } from '../../shared/shops/database/source.js';
import type { Source } from '../../shared/shops/schemas.js';
import { connected, offlineConfig } from '../connect.js';
import { counted, span, table } from '../terminal.js';
import { ago, printLines } from './shops.js';

/** `--check` reads this many rows, and shows the first few. */
const CHECKED = 1000;
const SHOWN = 5;

function describe(source: Source): (string | false | null)[] {
  const { state, lastError, retryAt, unreadable, skipped } = source;
  return [
    `${source.database} ${[source.table, source.productTable].filter(Boolean).join(' and ')}: ${state}`,
    state === 'stale' &&
      'Its reader is late: run a shop process with ORDER_SOURCE, or end this with --forget.',
    `Read: ${source.read.toLocaleString('en')} in the latest full read`,
    `Last poll: ${ago(source.lastPollAt)}`,
    `Last finished full read: ${ago(source.lastRereadAt)}`,
    unreadable > 0 && `Could not be counted: ${unreadable.toLocaleString('en')}; see \`ordertally dead\``,
    skipped.sealed > 0 && `Left out: ${counted(skipped.sealed, 'order')} on closed or sealed days`,
    lastError && `Last error, ${ago(lastError.at)}: ${lastError.message}`,
    retryAt && `Next try in ${span(Date.parse(retryAt) - Date.now())}`,
  ];
}

const PRODUCT_HEADER = ['Seller', 'Product', 'Name', 'Parent', 'Categories', 'Listed'];
const ORDER_HEADER = [
  'Seller',
  'Order',
  'Placed (UTC)',
  'Product',
  'Units',
  'Minor units',
  'Currency',
  'Attributes',
];

const texts = (cells: unknown[]): string[] => cells.map((cell) => `${cell ?? ''}`);

function productTable({ products }: Found): string {
  const rows = products.slice(0, SHOWN).map(({ details, listed }) => {
    const { sellerId, productId, name, parentId, categories } = details;
    return texts([sellerId, productId, name, parentId, categories?.join(', '), listed]);
  });
  return table(PRODUCT_HEADER, rows);
}

function orderTable({ orders }: Found): string {
  orders.sort((a, b) => a.orderId.localeCompare(b.orderId, 'en', { numeric: true }));
  const rows = orders.slice(0, SHOWN).flatMap(({ sellerId, orderId, sale }) => {
    if (!sale) return [[sellerId, orderId, 'cancelled']];
    const { occurredAt, currency, attributes = {}, lines } = sale;
    const pairs = Object.entries(attributes).map((pair) => pair.join(':'));
    return lines.map(({ productId, quantity, amount }) =>
      texts([sellerId, orderId, occurredAt, productId, quantity, amount, currency, pairs.join(' ')]),
    );
  });
  return table(ORDER_HEADER, rows, ['Units', 'Minor units']);
}

async function showSample(source: DatabaseSource, list: List, name: string): Promise<void> {
  const { found, columns, localZone } = await source.sample(list);
  printLines([`${name}: reading ${columns.join(', ')}`]);
  if (found.orders.length + found.products.length + found.unreadable.length === 0)
    console.log('It is empty.');
  else console.log(list === 'orders' ? orderTable(found) : productTable(found));
  printLines([
    ...found.unreadable.slice(0, SHOWN).map(({ id, reason }) => `Cannot count ${id}: ${reason}`),
    localZone &&
      `Warning: placed_at has no zone and is read as UTC, but the server's zone is ${localZone}. If it holds local time, convert it in the view.`,
  ]);
  if (found.unreadable.length > 0) process.exitCode = 2;
  console.log();
}

/** Needs no Redis, so that a view can be tried before anything runs. */
async function check(): Promise<void> {
  const config = offlineConfig();
  if (!config.ORDER_SOURCE) throw new OrdertallyError('Set ORDER_SOURCE to a postgres:// or mysql:// URL');
  const source = new DatabaseSource(config, CHECKED);
  try {
    await showSample(source, 'orders', config.ORDER_TABLE);
    if (config.PRODUCT_TABLE) await showSample(source, 'products', config.PRODUCT_TABLE);
    console.log('Nothing was written.');
  } finally {
    await source.close();
  }
}

export const command = new Command('source')
  .description('show how far the orders of ORDER_SOURCE have been read, and the last error')
  .addOption(
    new Option(
      '--check',
      'name missing columns and show the first orders as read; exits 2 if one is bad',
    ).conflicts(['forget', 'json']),
  )
  .option('--forget', 'forget its state, not its figures; while ORDER_SOURCE is set, all is then read again')
  .option('--json', 'print JSON')
  .action((options: { check?: true; forget?: true; json?: true }) => {
    if (options.check) return check();
    return connected(async ({ client }) => {
      const none = 'No shop process has run with ORDER_SOURCE: see `ordertally source --check`';
      if (options.forget)
        return console.log((await client.source.forget()) ? "Forgot the source's state." : none);
      const source = await client.source.get();
      if (options.json) return console.log(JSON.stringify(source));
      printLines(source ? describe(source) : [none]);
    });
  });
