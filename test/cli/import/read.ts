import { dirname } from 'node:path';
import { Report } from '../../../cli/import/report.js';
import { batches, readImport } from '../../../cli/import/run.js';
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

  const raw = [];
  for await (const batch of batches(await readImport(paths, report)))
    raw.push(...batch.map(({ event }) => event));
  const summary = report.summary().replaceAll(`${dirname(paths[0])}/`, '');
  return { events: raw.map(brief), raw, faults, summary, clean: report.clean };
}

/** A file with the usual header. */
export const csv = (...rows: string[]) => `${[HEADER, ...rows].join('\n')}\n`;
