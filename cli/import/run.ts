import type { Event } from '../../shared/queues.js';
import { messageOf, OrdertallyError, UnavailableError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { type Config, loadConfig } from '../../shared/runtime/process/config.js';
import { connected } from '../connect.js';
import { Outbox } from '../outbox.js';
import { readFiles } from './files/read-files.js';
import type { Row, RowStore } from './files/row-store.js';
import type { ImportOptions } from './options.js';
import { type EventSettings, eventsOf } from './orders/events.js';
import { type OrderRows, ordersIn } from './orders/orders.js';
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
}

/** The orders of the files, about a job's worth at a time. */
function* groups(store: RowStore, settings: EventSettings, report: Report): Generator<OrderRows[]> {
  let [group, size]: [OrderRows[], number] = [[], 0];
  for (const rows of store.orders()) {
    for (const order of ordersIn(rows, settings, report)) {
      group.push(order);
      size += order.rows.length;
      if (group.length < MAX_JOB_EVENTS && size < MAX_BATCH_ROWS) continue;
      yield group;
      [group, size] = [[], 0];
    }
    report.progress.advance(rows.length);
  }
  yield group;
}

/** Builds the events as they are asked for, so that only a batch of them exists at a time. */
async function* batches(
  store: RowStore,
  sellers: Sellers,
  options: ImportOptions,
  config: Config,
  report: Report,
): AsyncGenerator<Batch> {
  const settings = { ...options, decimals: options.decimals ?? config.CURRENCY_DECIMALS };
  report.counts.rows = store.size;
  report.progress.start(options.dryRun ? 'Checking' : 'Sending', store.size);
  for (const orders of groups(store, settings, report)) {
    const events = await Promise.all(
      orders.map((order) => eventsOf(order, sellers.get(order.sellerId), settings, report)),
    );
    const batch: Batch = { events: [], places: [], sellerIds: new Set() };
    for (const [index, { sellerId, rows }] of orders.entries()) {
      const { table, line } = rows[0] as Row;
      for (const event of events[index] ?? []) {
        batch.events.push(event);
        batch.places.push(`${table.name}, line ${line}`);
        batch.sellerIds.add(sellerId);
      }
    }
    if (batch.events.length > 0) yield batch;
  }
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
      await sellers.load(connection, store.sellerIds);

      const outbox = new Outbox(connection, {
        failed: (place, reason) => report.failed(place, reason),
        warned: (place, message) => report.warned(place, message),
        warn: (message) => report.progress.say(message),
      });
      for await (const { events, places, sellerIds } of batches(store, sellers, options, config, report)) {
        if (options.timeZone) await sellers.setZones(connection, sellerIds);
        await outbox.send(events, places);
      }
      await outbox.finish(options.wait ?? false);
      if (options.wait) {
        report.applied = outbox.applied;
        await sellers.confirmZones(connection);
      }
      sellers.reportZones(report.findings, options.timeZone);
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
    let loaded = false;
    const check = async (): Promise<void> => {
      // Building the batches fills in the report.
      for await (const _batch of batches(store, sellers, options, config, report));
    };
    await connected(async (connection) => {
      await sellers.load(connection, store.sellerIds);
      loaded = true;
      await check();
      sellers.reportZones(report.findings, options.timeZone);
    }).catch((error: unknown) => {
      if (loaded || !(error instanceof OrdertallyError)) throw error;
      report.note(`Sellers were taken to be in ${zone}, with no sealed days. ${messageOf(error)}.`);
      return check();
    });
  } finally {
    report.progress.stop();
  }
  return report;
}
