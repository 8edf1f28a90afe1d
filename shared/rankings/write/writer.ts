import { type Outcome, rejected } from '../../runtime/jobs/job.js';
import type { Store } from '../../runtime/redis/store.js';
import type { OrderEvent } from '../events.js';
import { sellersChanged } from '../market/changes.js';
import { type Conflict, noteMatched, noteUnmatched } from '../orders/anomalies.js';
import { HELD } from '../sellers/hold.js';
import { registerSellers, ZoneGuesses } from '../sellers/sellers.js';
import { Batch, type DraftedPart } from './batch.js';
import type { Draft } from './draft.js';
import { type Defaults, type PartReply, writeParts } from './wire.js';

/** Calls under way at once. On Cluster each holds one seller, and they go to many nodes. */
const LANES = { standalone: 10, cluster: 64 };

export interface WriterOptions extends Defaults {
  /** Told before the write, so that a crash cannot hide a conflict. */
  onConflicts(conflicts: Conflict[], now: number): Promise<void>;
}

/**
 * Applies order events. The rules run here, on the record that is believed to be stored; the script writes
 * the record and its effect on the boards in one step if the belief holds, and corrects the belief if not.
 */
export class OrderWriter {
  readonly #zones: ZoneGuesses;

  constructor(
    private readonly store: Store,
    private readonly options: WriterOptions,
  ) {
    this.#zones = new ZoneGuesses(options.defaultZone);
  }

  async handle(events: OrderEvent[], now: number, signal?: AbortSignal): Promise<Outcome[]> {
    const { store } = this;
    const batch = new Batch(events);
    // Saves a refused first try for sellers that this process meets for the first time.
    const unmet = batch.sellerIds.filter((sellerId) => !this.#zones.has(sellerId));
    await this.#register(unmet, batch);
    for (const sellerId of unmet) this.#zones.set(sellerId, this.#zones.get(sellerId));

    const lanes = Array.from({ length: store.isCluster ? LANES.cluster : LANES.standalone }, () =>
      this.#lane(batch, now, signal),
    );
    // All lanes are awaited even if one fails, so that none is still writing when the batch is tried again.
    for (const result of await Promise.allSettled(lanes))
      if (result.status === 'rejected') throw result.reason;
    await Promise.all([
      // Again after the write: a purge in between would leave a seller that no sweep visits.
      registerSellers(store, batch.registered),
      noteMatched(store, batch.matched),
      sellersChanged(store, batch.sellerIds, batch.changed),
    ]);
    return batch.outcomes;
  }

  async #lane(batch: Batch, now: number, signal: AbortSignal | undefined): Promise<void> {
    for (;;) {
      signal?.throwIfAborted();
      const parts = batch.nextCall(this.#zones, this.store.isCluster);
      if (parts.length === 0) return;
      if (
        parts.some(({ drafts }) => drafts.some((draft) => draft.conflicts || draft.standing === 'unmatched'))
      ) {
        await this.#noteAnomalies(
          parts.flatMap(({ drafts }) => drafts),
          now,
        );
      }
      const replies = await writeParts(this.store, parts, this.options, now);
      const unlisted = parts.filter((_, index) => replies[index]?.unregistered);
      await this.#register(
        unlisted.map(({ sellerId }) => sellerId),
        batch,
      );
      batch.again(parts.flatMap((part, index) => this.#takeReply(part, replies[index] as PartReply, batch)));
    }
  }

  /** A seller is listed before its first write, or a crash could leave one that no sweep visits. */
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
    const unmatched = drafts.filter(({ standing }) => standing === 'unmatched');
    await noteUnmatched(this.store, unmatched, now);
  }

  /** Settles what it can, and gives the orders to try again. */
  #takeReply({ sellerId, zone, drafts }: DraftedPart, reply: PartReply, batch: Batch): Draft[] {
    if (reply.zone) this.#zones.set(sellerId, reply.zone);
    if (reply.unregistered || reply.zone) return drafts;
    if (reply.held) {
      batch.refuse(drafts, HELD);
      return [];
    }
    if (reply.error) {
      // One event is at fault. Narrow it down to its order, and then within that.
      const suspects = drafts.length > 1 ? drafts : drafts.flatMap((draft) => draft.byEvent());
      for (const draft of suspects) draft.alone = true;
      if (suspects.length > 1) return suspects;
      batch.refuse(drafts, rejected(reply.error));
      return [];
    }
    return drafts.filter((draft, index) => {
      const verdict = reply.verdicts?.[index + 1];
      if (verdict === 'sealed') draft.refuseSealed(zone);
      else if (typeof verdict === 'object') draft.learn(verdict.stored);
      else batch.settle(draft, verdict === 'repeat');
      return verdict !== undefined && verdict !== 'repeat';
    });
  }
}
