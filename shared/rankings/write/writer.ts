import { ConflictError, OrdertallyError } from '../../runtime/errors.js';
import { type Outcome, rejected } from '../../runtime/jobs/job.js';
import type { Store } from '../../runtime/redis/store.js';
import type { OrderEvent } from '../events.js';
import { bucketOf, recordField, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { type Conflict, noteMatched, noteUnmatched } from '../orders/anomalies.js';
import { type Order, UNKNOWN_ORDER } from '../orders/order.js';
import { readRecord } from '../orders/record.js';
import { isClosed } from '../sellers/gaps.js';
import { HELD, holdLost } from '../sellers/hold.js';
import { registerSellers } from '../sellers/sellers.js';
import { Batch, type DraftedPart } from './batch.js';
import { changeOf, type Defaults, type PartReply, type Terms, termsOf, writeParts } from './call.js';
import type { Draft } from './draft.js';

/** Calls under way at once. On Cluster each holds one seller, and they go to many nodes. */
const LANES = { standalone: 10, cluster: 64 };
const SELLERS_REMEMBERED = 100_000;

export interface WriterOptions extends Defaults {
  retentionMs?: number | undefined;
  /** Told before the write, so that a crash cannot hide a conflict. */
  onConflicts(conflicts: Conflict[], now: number): Promise<void>;
}

/**
 * Applies order events. The rules run here, on the record that is believed to be stored; the script writes
 * the record and its effect on the leaderboards in one step if the belief holds, and corrects the belief if not.
 */
export class OrderWriter {
  /** Each seller's terms as last heard. Stale ones cost a round trip and no more. */
  readonly #terms = new Map<string, Terms>();
  readonly #usual: Terms;

  constructor(
    private readonly store: Store,
    private readonly options: WriterOptions,
  ) {
    this.#usual = termsOf({ zone: options.defaultZone });
  }

  async handle(events: OrderEvent[], now: number, signal?: AbortSignal): Promise<Outcome[]> {
    const { store } = this;
    const { retentionMs } = this.options;
    const batch = new Batch(events, retentionMs && (await store.now()) - retentionMs);
    if (this.#terms.size > SELLERS_REMEMBERED) this.#terms.clear();
    // Saves a refused first try for sellers that this process meets for the first time.
    const unmet = batch.sellerIds.filter((sellerId) => !this.#terms.has(sellerId));
    for (const sellerId of unmet) this.#terms.set(sellerId, this.#usual);
    await Promise.all([this.#register(unmet, batch), this.#readAhead(events, batch)]);

    const lanes = Array.from({ length: store.isCluster ? LANES.cluster : LANES.standalone }, () =>
      this.#lane(batch, now, signal),
    );
    // All lanes are awaited even if one fails, so that none is still writing when the batch is tried again.
    for (const result of await Promise.allSettled(lanes))
      if (result.status === 'rejected') throw result.reason;
    await Promise.all([
      // Again after the write: a purge in between would leave a seller that is not listed.
      registerSellers(store, batch.registered),
      noteMatched(store, batch.matched),
      sellersChanged(store, batch.sellerIds, batch.changed),
    ]);
    return batch.outcomes;
  }

  async #lane(batch: Batch, now: number, signal: AbortSignal | undefined): Promise<void> {
    const believed = (sellerId: string): Terms => this.#terms.get(sellerId) ?? this.#usual;
    for (;;) {
      signal?.throwIfAborted();
      const parts = batch.nextCall(believed, this.store.isCluster);
      if (parts.length === 0) return;
      const odd = parts.flatMap(({ drafts }) =>
        drafts.filter((each) => each.conflicts || each.matched === false),
      );
      if (odd.length > 0) await this.#noteAnomalies(odd, now);
      const replies = await writeParts(this.store, parts, this.options);
      const unlisted = parts
        .filter((_, index) => replies[index]?.unregistered)
        .map(({ sellerId }) => sellerId);
      if (unlisted.length > 0) await this.#register(unlisted, batch);
      batch.again(parts.flatMap((part, index) => this.#takeReply(part, replies[index] as PartReply, batch)));
    }
  }

  /** A refund or cancel nearly always has a record. Read now, it is written together with its seller's other orders. */
  async #readAhead(events: OrderEvent[], batch: Batch): Promise<void> {
    const { redis, keyspace } = this.store;
    const reads: Promise<unknown>[] = [];
    events.forEach((event, position) => {
      if (event.type !== 'refund' && event.type !== 'cancel') return;
      const field = recordField('order', event.orderId);
      const read = redis.hget(
        `${sellerKeys(keyspace, event.sellerId).base}:orders:${bucketOf(field)}`,
        field,
      );
      reads.push(read.then((record) => batch.stored.set(position, record ?? '')));
    });
    // The script meets the same fault, and names it.
    await Promise.allSettled(reads);
  }

  /** A seller is listed before its first write, or a crash could leave one that nothing finds. */
  async #register(sellerIds: string[], batch: Batch): Promise<void> {
    await registerSellers(this.store, sellerIds);
    for (const sellerId of sellerIds) batch.registered.add(sellerId);
  }

  async #noteAnomalies(drafts: Draft[], now: number): Promise<void> {
    const conflicts = drafts.flatMap(({ sellerId, conflicts = [], events: [event] }) => {
      const subject = event?.type === 'credit' ? { creditId: event.creditId } : { orderId: event?.orderId };
      return conflicts.map((revision): Conflict => ({ sellerId, ...subject, revision }));
    });
    if (conflicts.length > 0) await this.options.onConflicts(conflicts, now);
    const unmatched = drafts.filter(({ matched }) => matched === false);
    await noteUnmatched(this.store, unmatched, now);
  }

  /** Settles what it can, and gives the orders to try again. */
  #takeReply({ sellerId, drafts }: DraftedPart, reply: PartReply, batch: Batch): Draft[] {
    if (reply.terms) this.#terms.set(sellerId, termsOf(reply.terms));
    if (reply.unregistered || reply.terms) return drafts;
    if (reply.error) return narrowDown(drafts, reply.error, batch);
    if (reply.locked) {
      batch.refuse(drafts, HELD);
      return [];
    }
    const again: Draft[] = [];
    drafts.forEach((draft, index) => {
      const verdict = reply.verdicts?.[index + 1];
      if (typeof verdict !== 'object') batch.settle(draft, verdict === 'repeat');
      else if (verdict.error) again.push(...narrowDown([draft], verdict.error, batch));
      else {
        draft.stored = verdict.stored as string;
        again.push(draft);
      }
    });
    return again;
  }
}

/** One event is at fault. Gives what to try alone to find it: the orders, and then the events of one. */
function narrowDown(drafts: Draft[], error: string, batch: Batch): Draft[] {
  const suspects = drafts.length > 1 ? drafts : drafts.flatMap((draft) => draft.byEvent());
  for (const draft of suspects) draft.alone = true;
  if (suspects.length > 1) return suspects;
  batch.refuse(drafts, rejected(error));
  return [];
}

/**
 * For the holder of a seller's lock: replaces a few hundred stored records, and their figures, in one step. `stored` is
 * empty for none, and an order of which nothing is left is removed.
 */
export async function replaceOrders(
  store: Store,
  sellerId: string,
  token: string,
  orders: { field: string; stored: string; after: Order }[],
): Promise<void> {
  const [zone, wanted, gaps] = await store.redis.hmget(
    sellerKeys(store.keyspace, sellerId).meta,
    'zone',
    'wanted',
    'gaps',
  );
  const terms = termsOf({ zone: zone ?? wanted ?? 'UTC', gaps: gaps ?? undefined });
  const changes = orders.map(({ field, stored, after }) =>
    changeOf(field, stored, stored ? readRecord(stored) : UNKNOWN_ORDER, after),
  );
  if (changes.some(({ effects }) => effects.some(({ day }) => isClosed(terms.gaps, day))))
    throw new ConflictError('An order of a closed day cannot be changed');
  const part = { sellerId, terms, currency: undefined, gaps: terms.gaps, registered: true, changes };
  const [reply] = await writeParts(store, [part], { defaultZone: terms.zone }, token);
  if (reply?.locked) throw holdLost(sellerId);
  const faults = Object.values(reply?.verdicts ?? {}).filter((verdict) => verdict !== 'repeat');
  const error = reply?.error ?? faults[0]?.error;
  if (error) throw new OrdertallyError(error);
  if (faults.length > 0) throw new ConflictError('An order changed while the seller was locked; try again');
}
