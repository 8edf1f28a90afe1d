// An import's steps: read every file (files/), sort the rows into orders, build each order's events (orders/), send.
import pLimit from 'p-limit';
import { adopt } from '../../shared/client/prepare.js';
import type { Event } from '../../shared/queues.js';
import { chunks } from '../../shared/runtime/batcher.js';
import { messageOf, OrdertallyError, UnavailableError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { type Connected, connected, offlineConfig } from '../connect.js';
import { Outbox } from '../outbox.js';
import { type Files, readFiles } from './files/read-files.js';
import { reportExtras } from './orders/compare.js';
import { buildEvents } from './orders/events.js';
import type { Draft } from './orders/ids.js';
import { ordersIn, survey } from './orders/orders.js';
import { Products } from './orders/products.js';
import { Seller } from './orders/sellers.js';
import type { Report } from './report.js';
import { quote } from './values/cells.js';

/** Keeps a batch of large orders about as light as one of small orders. */
const MAX_BATCH_ROWS = 2000;
/** How many sellers are read from Redis at once. */
const limit = pLimit(100);

/** An import whose files have been read. */
interface Import extends Files {
  sellers: Map<string, Seller>;
  report: Report;
}

export async function readImport(paths: string[], report: Report): Promise<Import> {
  const files = await readFiles(paths, report);
  const currencies = survey(files, report.options);
  const config = offlineConfig();
  const sellers = new Map<string, Seller>();
  for (const id of files.sellerIds) sellers.set(id, new Seller(id, currencies.get(id) ?? [], config, report));
  return { ...files, sellers, report };
}

function* draftBatches({ rows, sellers, report }: Import, products?: Products): Generator<Draft[]> {
  let drafts: Draft[] = [];
  let size = 0;
  for (const group of rows.groups()) {
    for (const order of ordersIn(group, report.options, report)) {
      const seller = sellers.get(order.sellerId) as Seller;
      const context = { seller, report, products, isVoid: order.cancelled, stored: new Map() };
      drafts.push(Object.assign(order, context));
      size += order.rows.length;
      if (drafts.length < MAX_JOB_EVENTS && size < MAX_BATCH_ROWS) continue;
      yield drafts;
      [drafts, size] = [[], 0];
    }
    report.progress.advance(group.length);
  }
  yield drafts;
}

/** Builds the events as they are asked for, so that only a batch of them exists at a time. Each comes with its row. */
export async function* batches(work: Import): AsyncGenerator<{ event: Event; place: string }[]> {
  const { options, progress } = work.report;
  for (const seller of work.sellers.values()) seller.requireCurrency();
  const products = !options.check && (options.parent ?? options.category) ? new Products() : undefined;
  progress.show(options.dryRun || options.check ? 'Checking' : 'Sending', 0, work.rows.size);
  let isFirst = true;
  for (const drafts of draftBatches(work, products)) {
    const built = await Promise.all(drafts.map(buildEvents));
    if (isFirst && built.filter((events) => !events).length > Math.max(1, drafts.length / 2)) {
      throw new OrdertallyError(
        'Most order ids are already counted on other days, so nothing was sent. If the numbers start again each day, give --order-numbers daily',
      );
    }
    isFirst = false;
    await limit.map(new Set(drafts.map(({ seller }) => seller)), (seller) => seller.setZone());
    const places = drafts.map(({ rows }) => rows[0]?.place as string);
    yield places.flatMap((place, index) => (built[index] ?? []).map((event) => ({ event, place })));
  }
  yield* chunks(products?.events() ?? [], MAX_JOB_EVENTS);
}

/** Shopify's CSV lacks the ids that its deliveries have, so an order that came both ways would count twice. */
async function refuseOtherIds({ rows, sellers }: Import, { client }: Connected): Promise<void> {
  const table = rows.tables.find(({ isShopify }) => isShopify);
  for (const { sellerId, platform, ids } of table ? await client.shops.list() : []) {
    if (platform !== 'shopify' || ids !== 'platform' || !sellers.has(sellerId)) continue;
    throw new OrdertallyError(
      `${table?.name} is a Shopify export, and seller ${quote(sellerId)} is connected under Shopify's own ids, so its orders would count twice. Connect it with --ids export; if it has sales already, purge it first`,
    );
  }
}

/** --check and --dry-run build the events too, as that is what fills in the report. */
async function sendAll(work: Import, connection?: Connected): Promise<void> {
  const { report, sellers } = work;
  const { dryRun, check, wait = false } = report.options;
  const outbox = connection && !dryRun && !check ? new Outbox(connection.store, report) : undefined;
  for await (const batch of batches(work))
    await outbox?.send(batch.map(({ event, place }) => ({ prepared: adopt(event), place })));
  await outbox?.finish(wait);
  if (wait) report.applied = outbox?.applied;
  if (connection && check)
    for (const seller of sellers.values()) await reportExtras(connection.client, seller, report);
  else await limit.map(sellers.values(), (seller) => seller.conclude());
}

export async function runImport(paths: string[], report: Report): Promise<void> {
  const { dryRun, check } = report.options;
  const work = await readImport(paths, report);
  let hasRedis = false;
  try {
    await connected(async (connection) => {
      await limit.map(work.sellers.values(), (seller) => seller.load(connection));
      hasRedis = true;
      await refuseOtherIds(work, connection);
      await sendAll(work, connection);
    });
  } catch (error) {
    if (error instanceof UnavailableError && !dryRun && !check)
      throw new UnavailableError(`${error.message}. Run the import again: nothing will count twice`);
    if (!dryRun || hasRedis || !(error instanceof OrdertallyError)) throw error;
    report.note(`The sellers were taken to be new. ${messageOf(error)}.`);
    await sendAll(work);
  }
}
