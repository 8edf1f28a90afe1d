import { adopt } from '../../shared/client/prepare.js';
import type { Event } from '../../shared/queues.js';
import { messageOf, OrdertallyError, UnavailableError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { type Connected, connected } from '../connect.js';
import { Outbox } from '../outbox.js';
import { Files } from './files/read-files.js';
import { reportExtras } from './orders/compare.js';
import { Entries } from './orders/entries.js';
import { Draft } from './orders/events.js';
import { ordersIn, survey } from './orders/orders.js';
import { Seller } from './orders/sellers.js';
import type { Report } from './report.js';
import { quote } from './values/cells.js';

/** Keeps a batch of large orders about as light as one of small orders. */
const MAX_BATCH_ROWS = 2000;

interface Batch {
  events: Event[];
  /** The first row of each event's order. */
  places: string[];
  sellers: Set<Seller>;
}

/** Builds the events as they are asked for, so that only a batch of them exists at a time. */
export async function* batches(
  files: Files,
  sellers: Map<string, Seller>,
  report: Report,
): AsyncGenerator<Batch> {
  const { options } = report;
  for (const seller of sellers.values()) seller.requireCurrency();
  const entries = !options.check && (options.parent ?? options.category) ? new Entries(report) : undefined;
  report.progress.show(options.dryRun || options.check ? 'Checking' : 'Sending', 0, files.rows.size);
  let [drafts, size, isFirst] = [[] as Draft[], 0, true];
  async function finish(): Promise<Batch> {
    const built = await Promise.all(drafts.map((draft) => draft.events()));
    if (isFirst && drafts.filter(({ clashes }) => clashes).length > Math.max(1, drafts.length / 2)) {
      throw new OrdertallyError(
        'Most order ids are already counted on other days, so nothing was sent. If the numbers start again each day, give --order-numbers daily',
      );
    }
    const places = drafts.flatMap(({ order }, index) =>
      Array(built[index]?.length).fill(order.rows[0]?.place),
    );
    const batch = { events: built.flat(), places, sellers: new Set(drafts.map(({ seller }) => seller)) };
    [drafts, size, isFirst] = [[], 0, false];
    return batch;
  }
  for (const group of files.rows.groups()) {
    for (const order of ordersIn(group, options, report)) {
      drafts.push(new Draft(order, sellers.get(order.sellerId) as Seller, report, entries));
      size += order.rows.length;
      if (drafts.length === MAX_JOB_EVENTS || size >= MAX_BATCH_ROWS) yield await finish();
    }
    report.progress.advance(group.length);
  }
  yield await finish();
  for (const rest = entries?.events() ?? []; rest.length > 0; ) {
    const some = rest.splice(-MAX_JOB_EVENTS);
    yield {
      events: some.map(([event]) => event),
      places: some.map(([, place]) => place),
      sellers: new Set(),
    };
  }
}

/** Shopify's CSV lacks the ids that its deliveries have, so an order that came both ways would count twice. */
async function refuseOtherIds({ client }: Connected, { rows, sellerIds }: Files): Promise<void> {
  const table = rows.tables.find(({ isShopify }) => isShopify);
  for (const { sellerId, platform, ids } of table ? await client.shops.list() : []) {
    if (platform !== 'shopify' || ids !== 'platform' || !sellerIds.has(sellerId)) continue;
    throw new OrdertallyError(
      `${table?.name} is a Shopify export, and seller ${quote(sellerId)} is connected under Shopify's own ids, so its orders would count twice. Connect it with --ids export; if it has sales already, purge it first`,
    );
  }
}

/** Reads the files, then sends their events; or only builds them (--dry-run), or compares them (--check). */
export async function runImport(paths: string[], report: Report): Promise<void> {
  const { dryRun, check, wait } = report.options;
  const files = await new Files(report).read(paths);
  const named = survey(files, report.options);
  // Only the settings that shape events are read from this, so it needs no real address.
  const config = loadConfig({ ...process.env, REDIS_URL: process.env.REDIS_URL || 'redis://unused' });
  const sellers = new Map(
    [...files.sellerIds].map((id) => [id, new Seller(id, named.get(id) ?? [], config, report)]),
  );
  const each = (
    step: (seller: Seller) => Promise<void>,
    some: Iterable<Seller> = sellers.values(),
  ): Promise<unknown> => Promise.all(Array.from(some, step));

  let isLoaded = false;
  await connected(async (connection) => {
    await each((seller) => seller.load(connection));
    isLoaded = true;
    await refuseOtherIds(connection, files);
    const outbox = new Outbox(connection, report);
    for await (const batch of batches(files, sellers, report)) {
      if (check || dryRun) continue;
      await each((seller) => seller.setZone(connection), batch.sellers);
      await outbox.send(batch.events.map(adopt), batch.places);
    }
    await outbox.finish(wait ?? false);
    if (wait && !dryRun) report.applied = outbox.applied;
    if (check) for (const seller of sellers.values()) await reportExtras(connection.client, seller, report);
    else await each((seller) => seller.conclude(report.applied && connection));
  }).catch(async (error: unknown) => {
    if (error instanceof UnavailableError && !dryRun && !check)
      throw new UnavailableError(`${error.message}. Run the import again: nothing will count twice`);
    if (!dryRun || isLoaded || !(error instanceof OrdertallyError)) throw error;
    report.note(`The sellers were taken to be new. ${messageOf(error)}.`);
    // Building the batches fills in the report.
    for await (const _batch of batches(files, sellers, report));
    await each((seller) => seller.conclude());
  });
}
