import { dirname } from 'node:path';
import { Files } from '../../../cli/import/files/read-files.js';
import { survey } from '../../../cli/import/orders/orders.js';
import { Seller } from '../../../cli/import/orders/sellers.js';
import { Report } from '../../../cli/import/report.js';
import { batches } from '../../../cli/import/run.js';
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
  const options = { encoding: 'utf-8', sellerId: 's', typed: ['a.csv'], dryRun: true, ...columns, ...flags };
  const report = new Report(options);
  const faults: string[] = [];
  report.progress.say = (message) => faults.push(message.replaceAll(`${dirname(paths[0])}/`, ''));

  const files = await new Files(report).read(paths);
  const named = survey(files, options);
  const defaults = { TIME_ZONE: 'UTC', CURRENCY_DECIMALS: 2 };
  const sellers = new Map(
    [...files.sellerIds].map((id) => [id, new Seller(id, named.get(id) ?? [], defaults, report)]),
  );
  const raw = [];
  for await (const { events } of batches(files, sellers, report)) raw.push(...events);
  const summary = report.summary().replaceAll(`${dirname(paths[0])}/`, '');
  return { events: raw.map(brief), raw, faults, summary, clean: report.clean };
}

/** A file with the usual header. */
export const csv = (...rows: string[]) => `${[HEADER, ...rows].join('\n')}\n`;
