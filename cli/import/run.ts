import { adopt } from '../../shared/client/prepare.js';
import type { Event } from '../../shared/queues.js';
import { messageOf, OrdertallyError, UnavailableError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { connected } from '../connect.js';
import { Outbox } from '../outbox.js';
import { Check } from './check.js';
import { readFiles } from './files/read-files.js';
import { placeOf, type Row, type RowStore } from './files/row-store.js';
import type { ImportOptions } from './options.js';
import { Entries } from './orders/entries.js';
import { eventsOf } from './orders/events.js';
import { type OrderRows, ordersIn } from './orders/orders.js';
import { Sellers } from './orders/sellers.js';
import { refuseOtherIds } from './orders/shop-ids.js';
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

/** Builds the events as they are asked for, so that only a batch of them exists at a time. */
async function* batches(
  store: RowStore,
  sellers: Sellers,
  options: ImportOptions,
  report: Report,
): AsyncGenerator<Batch> {
  const implies = !options.check && (options.parent ?? options.category) !== undefined;
  const entries = implies ? new Entries(options.categorySeparator, report) : undefined;
  const settings = { ...options, entries };
  report.counts.rows = store.size;
  report.progress.start(options.dryRun || options.check ? 'Checking' : 'Sending', store.size);
  const empty = (): Batch => ({ events: [], places: [], sellerIds: new Set() });
  let [batch, size] = [empty(), 0];
  /** Orders that must ask Redis first do so side by side. */
  let asking: Promise<void>[] = [];
  function take({ sellerId, rows }: OrderRows, events: Event[]): void {
    for (const event of events) {
      batch.events.push(event);
      batch.places.push(placeOf(rows[0] as Row));
      batch.sellerIds.add(sellerId);
    }
  }
  for (const rows of store.orders(!report.preview)) {
    for (const order of ordersIn(rows, sellers, settings, report)) {
      const events = eventsOf(order, sellers.get(order.sellerId), settings, report);
      if (Array.isArray(events)) take(order, events);
      else asking.push(events.then((answered) => take(order, answered)));
      size += order.rows.length;
      if (batch.events.length + asking.length < MAX_JOB_EVENTS && size < MAX_BATCH_ROWS) continue;
      await Promise.all(asking);
      yield batch;
      [batch, size, asking] = [empty(), 0, []];
    }
    report.progress.advance(rows.length);
  }
  await Promise.all(asking);
  yield batch;
  const implied = entries?.events() ?? [];
  for (let from = 0; from < implied.length; from += MAX_JOB_EVENTS) {
    const some = implied.slice(from, from + MAX_JOB_EVENTS);
    yield {
      events: some.map(({ event }) => event),
      places: some.map(({ place }) => place),
      sellerIds: new Set(),
    };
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
      const sellers = new Sellers(options, config);
      await sellers.load(connection, store.sellerIds);
      await refuseOtherIds(connection, store);

      const outbox = new Outbox(connection, {
        failed: (place, reason) => report.failed(place, reason),
        warned: (place, message) => report.warned(place, message),
        warn: (message) => report.progress.say(message),
      });
      for await (const { events, places, sellerIds } of batches(store, sellers, options, report)) {
        await sellers.setUp(connection, sellerIds);
        await outbox.send(events.map(adopt), places);
      }
      await outbox.finish(options.wait ?? false);
      if (options.wait) {
        report.applied = outbox.applied;
        await sellers.confirm(connection, report.findings);
      }
      sellers.reportZones(report.findings);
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
    const sellers = new Sellers(options, config);
    let loaded = false;
    const check = async (): Promise<void> => {
      // Building the batches fills in the report.
      for await (const _batch of batches(store, sellers, options, report));
    };
    await connected(async (connection) => {
      await sellers.load(connection, store.sellerIds);
      loaded = true;
      await refuseOtherIds(connection, store);
      await check();
      sellers.reportZones(report.findings);
    }).catch((error: unknown) => {
      if (loaded || !(error instanceof OrdertallyError)) throw error;
      report.note(
        `Sellers were taken to be in ${sellers.newZone}, with no sealed days. ${messageOf(error)}.`,
      );
      return check();
    });
  } finally {
    report.progress.stop();
  }
  return report;
}

/** Compares the files with what is counted, and writes nothing. */
export async function checkImport(files: string[], options: ImportOptions): Promise<Report> {
  const report = new Report();
  await connected(async (connection) => {
    await connection.client.sellers({ limit: 1 });
    const store = await readFiles(files, options, report);
    const sellers = new Sellers(options, connection.config);
    await sellers.load(connection, store.sellerIds);
    await refuseOtherIds(connection, store);
    const check = new Check(sellers, report);
    for await (const { events, places } of batches(store, sellers, options, report)) {
      for (const [index, event] of events.entries()) check.add(event, places[index] as string);
    }
    await check.compare(connection.client);
  }).finally(() => report.progress.stop());
  return report;
}
