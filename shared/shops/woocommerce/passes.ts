/**
 * A pass goes through the shop's lists, one page a step, and its place is stored once that page's events are queued.
 * A poll reads what has been modified. A reread also finds what WooCommerce neither announces nor dates: deleted
 * refunds, edited lines, and orders and products that are gone. The first reread is the whole history.
 */
import { DAY_MS } from '../../runtime/events/fields.js';
import { unstatedProducts } from '../products.js';
import { isoTime, set } from '../stored.js';
import { type Item, type Place, ShopError, START } from './api.js';
import { hasVariations, PRODUCT_FIELDS, PRODUCTS, takeProducts } from './catalogue.js';
import { gmtTime, NO_PRODUCT } from './order.js';
import { findGoneOrders, hasRefunds, ORDER_FIELDS, ORDERS, takeOrders } from './orders.js';
import { type Turn, want } from './turn.js';

/** When summer time ends, a modification can be dated an hour back. */
const OVERLAP_MS = 65 * 60_000;
/** A shop with no more orders than this is reread whole. */
const FEW_ORDERS = 2000;
/** An order's events have been applied by then, or never will be. */
const SENT_KEPT_MS = 7 * DAY_MS;

type List = 'products' | 'orders';
type Kind = 'poll' | 'reread';

interface Pass {
  startedAt: number;
  /** By list: it reads what was modified after this, by the shop's clock. With 0, everything. */
  since: Record<List, number>;
  /** By list: the latest modification that it has met. */
  newest: Record<List, number>;
  stage: number;
  place: Place;
}

export interface Progress extends Partial<Record<Kind, Pass>> {
  /** By list: what was modified up to this has been read. */
  cursors?: Record<List, number>;
  /** When the last finished passes began. */
  polledAt?: number;
  rereadAt?: number;
  isLarge?: boolean;
}

interface Stepped {
  /** The place to go on from, or undefined once the stage is done. */
  next?: Place | undefined;
  /** The step is taken all the same, and this is thrown once that is stored. */
  fault?: ShopError | undefined;
}

type Stage = (turn: Turn, pass: Pass, progress: Progress) => Promise<Stepped>;

/**
 * Some items take a request of their own. If one fails, those left are wanted one by one: were the page read again,
 * a single broken order, or a rate limit below a page's requests, would stop the pass for good.
 */
async function takePage(
  turn: Turn,
  list: List,
  items: Item[],
  take: (some: Item[]) => Promise<void>,
): Promise<ShopError | undefined> {
  const [kind, needsMore] =
    list === 'orders' ? (['order', hasRefunds] as const) : (['product', hasVariations] as const);
  await take(items.filter((item) => !needsMore(item)));
  const others = items.filter(needsMore);
  for (const [index, item] of others.entries()) {
    try {
      await take([item]);
    } catch (error) {
      if (!(error instanceof ShopError)) throw error;
      const left = others.slice(index).map(({ id }) => id);
      await turn.queue([], want(kind, left, Date.now()));
      return error;
    }
  }
  return undefined;
}

function listStage(list: List, status: 'any' | 'trash', kind: Kind): Stage {
  // Each variable product takes a request more, and deliveries wait for the step.
  const [path, _fields, most] =
    list === 'orders' ? [ORDERS, ORDER_FIELDS, 100] : [PRODUCTS, PRODUCT_FIELDS, 20];
  return async (turn, pass, progress) => {
    const [since, at] = [pass.since[list], turn.tick()];
    // With a `Z`, WooCommerce shifts the time by the shop's offset.
    const filter = since > 0 && { modified_after: isoTime(since).slice(0, 19), dates_are_gmt: true };
    const { items, next } = await turn.api.page(path, { status, _fields, ...filter }, pass.place, most);
    // Later passes meet the same sealed orders again and again, so only the history counts them.
    const fault = await takePage(turn, list, items, (some) =>
      list === 'orders' ? takeOrders(turn, some, at, !progress.cursors) : takeProducts(turn, some, at),
    );
    const modified = items.map((item) => gmtTime.safeParse(item.date_modified_gmt).data ?? 0);
    pass.newest[list] = Math.max(pass.newest[list], ...modified);
    if (kind === 'reread' && list === 'orders' && (next?.position ?? 0) > FEW_ORDERS) progress.isLarge = true;
    return { next, fault };
  };
}

const goneOrders: Stage = async (turn, { place, since }) => {
  const position = await findGoneOrders(turn, place.position, since.orders);
  return position === undefined ? {} : { next: { position } };
};

const goneProducts: Stage = async (turn, { startedAt }) => {
  const [{ store }, { sellerId }] = [turn.context, turn.connection];
  await turn.queue(
    [{ type: 'delist', sellerId, productId: NO_PRODUCT, occurredAt: isoTime(0) }],
    want('product', await unstatedProducts(store, sellerId, startedAt), Date.now()),
  );
  return {};
};

const listStages = (kind: Kind): Stage[] =>
  (['products', 'orders'] as const).flatMap((list) => [
    listStage(list, 'any', kind),
    listStage(list, 'trash', kind),
  ]);

const STAGES: Record<Kind, Stage[]> = {
  poll: listStages('poll'),
  reread: [...listStages('reread'), goneOrders, goneProducts],
};

function begin(turn: Turn, kind: Kind, { cursors, isLarge }: Progress): Pass {
  const startedAt = turn.tick();
  const since =
    kind === 'poll' && cursors
      ? { products: cursors.products, orders: Math.max(0, cursors.orders - OVERLAP_MS) }
      : {
          products: 0,
          orders: isLarge && cursors ? Math.max(0, startedAt - turn.context.config.ORDER_RETENTION) : 0,
        };
  return { startedAt, since, newest: { products: 0, orders: 0 }, stage: 0, place: START };
}

function finish(kind: Kind, { startedAt, newest }: Pass, progress: Progress, now: number): void {
  const { cursors } = progress;
  progress[kind] = undefined;
  if (kind === 'reread') progress.rereadAt = startedAt;
  if (kind === 'reread' && cursors) return;
  progress.polledAt = startedAt;
  // An order may have changed behind the pass while it ran. A product that did waits for its delivery or the reread.
  progress.cursors = {
    products: Math.max(cursors?.products ?? 0, Math.min(newest.products, now)),
    orders: Math.max(cursors?.orders ?? 0, Math.min(newest.orders, now) - Math.max(0, now - startedAt)),
  };
}

/** When each kind of pass has its next step. Polls start once the history is in. */
export function dueTimes({ context: { config } }: Turn, progress: Progress): Record<Kind, number> {
  const { poll, reread, polledAt = Number.POSITIVE_INFINITY, rereadAt = Number.NEGATIVE_INFINITY } = progress;
  return { poll: poll ? 0 : polledAt + config.SHOP_POLL, reread: reread ? 0 : rereadAt + config.SHOP_REREAD };
}

/** Takes one step of a pass, and stores the progress. */
export async function step(turn: Turn, kind: Kind, progress: Progress): Promise<void> {
  const pass = progress[kind] ?? begin(turn, kind, progress);
  const { next, fault } = await (STAGES[kind][pass.stage] as Stage)(turn, pass, progress);
  progress[kind] = { ...pass, stage: pass.stage + (next ? 0 : 1), place: next ?? START };
  const [isDone, now] = [progress[kind].stage === STAGES[kind].length, Date.now()];
  if (isDone) finish(kind, pass, progress, now);
  await turn.change([
    set({ progress: JSON.stringify(progress), ...(isDone && { lastPollAt: now }) }),
    ['ZREMRANGEBYSCORE', 'shop:sent', 0, now - SENT_KEPT_MS],
  ]);
  if (fault) throw fault;
}

/** For one who asks for a reread. One under way is not enough: it may have passed what they mean. */
export async function restartReread(turn: Turn, progress: Progress): Promise<void> {
  progress.reread = begin(turn, 'reread', progress);
  await turn.change([set({ progress: JSON.stringify(progress) })]);
}
