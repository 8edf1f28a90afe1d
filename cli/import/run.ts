import type { Event } from '../../shared/catalogue.js';
import { type Config, loadConfig } from '../../shared/runtime/config.js';
import { messageOf, OrdertallyError, UnavailableError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events.js';
import { connected } from '../connect.js';
import { Outbox } from '../outbox.js';
import { readFiles } from './files/read-files.js';
import type { Row, RowStore } from './files/row-store.js';
import type { ImportOptions } from './options.js';
import { eventsOf } from './orders/events.js';
import { ordersIn } from './orders/orders.js';
import { Sellers } from './orders/sellers.js';
import { Preview } from './preview.js';
import { Report } from './report.js';

/** Keeps a batch of large orders about as light as one of small orders. */
const MAX_BATCH_ROWS = 2000;

interface Batch {
  events: Event[];
  /** The first row of each event's order. */
  places: string[];
  sellerIds: Set<string>;
  rows: number;
}

const emptyBatch = (): Batch => ({ events: [], places: [], sellerIds: new Set(), rows: 0 });

/** Builds the events as they are asked for, so that only a batch of them exists at a time. */
function* batches(
  store: RowStore,
  sellers: Sellers,
  options: ImportOptions,
  config: Config,
  report: Report,
): Generator<Batch> {
  const settings = { ...options, decimals: options.decimals ?? config.CURRENCY_DECIMALS };
  report.counts.rows = store.size;
  report.progress.start(options.dryRun ? 'Checking' : 'Sending', store.size);
  let batch = emptyBatch();
  for (const rows of store.orders()) {
    for (const order of ordersIn(rows, options.sellerId, report)) {
      const { table, line } = order.rows[0] as Row;
      for (const event of eventsOf(order, sellers.get(order.sellerId), settings, report)) {
        batch.events.push(event);
        batch.places.push(`${table.name}, line ${line}`);
        batch.sellerIds.add(order.sellerId);
      }
      batch.rows += order.rows.length;
      // An order makes up to two events.
      if (batch.events.length >= MAX_JOB_EVENTS - 1 || batch.rows >= MAX_BATCH_ROWS) {
        if (batch.events.length > 0) yield batch;
        batch = emptyBatch();
      }
    }
    report.progress.advance(rows.length);
  }
  if (batch.events.length > 0) yield batch;
}

export async function runImport(files: string[], options: ImportOptions): Promise<Report> {
  const report = new Report();
  try {
    await connected(async (connection) => {
      const { client, config } = connection;
      // A Redis that is away should be found before a long read, not after it.
      await client.sellers({ limit: 1 });
      const store = await readFiles(files, options, report);
      const sellers = new Sellers(options.timeZone ?? config.TIME_ZONE);
      await sellers.load(client, store.sellerIds);

      const outbox = new Outbox(connection, {
        failed: (place, reason) => report.failed(place, reason),
        warn: (message) => report.progress.say(message),
      });
      for (const { events, places, sellerIds } of batches(store, sellers, options, config, report)) {
        if (options.timeZone) await sellers.setZones(client, sellerIds);
        await outbox.send(events, places);
      }
      await outbox.finish(options.wait ?? false);
    });
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    throw new UnavailableError(`${error.message}. Run the import again: nothing will count twice`);
  } finally {
    report.progress.stop();
  }
  return report;
}

/** Does all that an import does but write. It asks Redis about the sellers if it can. */
export async function dryRun(files: string[], options: ImportOptions): Promise<Report> {
  const report = new Report(new Preview());
  // Only the settings that shape events are read from this, so it needs no real address.
  const config = loadConfig({ ...process.env, REDIS_URL: process.env.REDIS_URL || 'redis://unused' });
  try {
    const store = await readFiles(files, options, report);
    const zone = options.timeZone ?? config.TIME_ZONE;
    const sellers = new Sellers(zone);
    await connected(({ client }) => sellers.load(client, store.sellerIds)).catch((error: unknown) => {
      if (!(error instanceof OrdertallyError)) throw error;
      report.note(`Sellers were taken to be in ${zone}, with no sealed days. ${messageOf(error)}.`);
    });
    // Building the batches fills in the report.
    for (const _batch of batches(store, sellers, options, config, report));
  } finally {
    report.progress.stop();
  }
  return report;
}
