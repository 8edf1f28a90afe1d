import { dirname } from 'node:path';
import { readFiles } from '../../../cli/import/files/read-files.js';
import { eventsOf } from '../../../cli/import/orders/events.js';
import { ordersIn } from '../../../cli/import/orders/orders.js';
import { Sellers } from '../../../cli/import/orders/sellers.js';
import { Report } from '../../../cli/import/report.js';
import { writeFiles } from './files.js';

export const HEADER = 'Order,Date,SKU,Qty,Price';
export const COLUMNS = { order: 'Order', time: 'Date', product: ['SKU'], quantity: 'Qty', price: 'Price' };

/** An event on one line: `purchase 1001 2024-03-01T09:00 A×2=900`. */
function brief({ type, orderId, creditId, occurredAt, lines = [] }) {
  const items = lines.map(({ productId, quantity, amount }) => `${productId}×${quantity}=${amount}`);
  return [type, orderId ?? creditId, occurredAt?.slice(0, 16) ?? [], ...items].flat().join(' ');
}

/** What the importer makes of one file's content, or of several by name, with no Redis. */
export async function read(content, flags = {}, columns: object = COLUMNS) {
  const single = typeof content === 'string' || content instanceof Uint8Array;
  const paths = writeFiles(single ? { 'a.csv': content } : content);
  const options = { encoding: 'utf-8', decimals: 2, sellerId: 's', ...columns, ...flags };
  const report = new Report();
  const faults: string[] = [];
  report.progress.say = (message) => faults.push(message.replaceAll(`${dirname(paths[0])}/`, ''));

  const store = await readFiles(paths, options, report);
  const sellers = new Sellers(options, { TIME_ZONE: 'UTC', CURRENCY_DECIMALS: 2 });
  const seller = sellers.get('s');
  const orders = [...store.orders()].flatMap((rows) => [...ordersIn(rows, sellers, options, report)]);
  const raw = (await Promise.all(orders.map((order) => eventsOf(order, seller, options, report)))).flat();
  return { events: raw.map(brief), raw, faults, summary: report.summary(options) };
}

/** A file with the usual header. */
export const csv = (...rows: string[]) => `${[HEADER, ...rows].join('\n')}\n`;
