import { announce } from '../runtime/changes.js';
import { type Outcome, REPEAT, rejected } from '../runtime/job.js';
import { script } from '../runtime/lua.js';
import type { Store } from '../runtime/store.js';
import { type Conflict, noteUnmatched } from './anomalies.js';
import { Batch } from './batch.js';
import { type Draft, type OrderChange, weightOf } from './draft.js';
import type { OrderEvent } from './events.js';
import { sellerKeys } from './keys.js';
import { registerSellers, ZoneGuesses } from './sellers.js';

const writeOrders = script<string>(import.meta.url, 'write-orders');

/** Order lines in one script call, which bounds how long it holds Redis. One order is never split. */
const LINES_PER_CALL = 200;
/** A round loses only to another worker changing the same order, so running out means a storm. */
const MAX_ROUNDS = 50;

/** Some orders of one seller, in one call. */
interface Part {
  sellerId: string;
  zone: string;
  drafts: Draft[];
  changes: OrderChange[];
}

/** What the script says of a part that did not simply go through; see `lua/write-orders.lua`. */
interface PartReply {
  unregistered?: true;
  zone?: string;
  error?: string;
  orders?: Record<string, 'repeat' | 'sealed' | [record: string]>;
}

export interface WriterOptions {
  defaultZone: string;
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

  async handle(events: OrderEvent[], now: number): Promise<Outcome[]> {
    const batch = new Batch(events);
    for (let round = 0; batch.pending.size > 0 && round < MAX_ROUNDS; round++) await this.#round(batch, now);
    // Again after the write: a purge in between would leave a seller that no sweep visits.
    await registerSellers(this.store, batch.registered);
    await announce(this.store, 'seller', batch.changed);
    return batch.outcomes;
  }

  async #round(batch: Batch, now: number): Promise<void> {
    const calls: Promise<void>[] = [];
    let parts: Part[] = [];
    let lines = 0;
    const send = (): void => {
      if (parts.length > 0) calls.push(this.#call(parts, batch, now));
      parts = [];
      lines = 0;
    };

    await registerSellers(this.store, batch.registered);
    for (const [sellerId, drafts] of batch.takePending()) {
      const zone = this.#zones.get(sellerId);
      let part: Part | undefined;
      for (const draft of drafts) {
        const change = draft.change(zone);
        const size = weightOf(change);
        if (lines + size > LINES_PER_CALL) send();
        if (!part || parts.length === 0 || draft.alone || part.drafts[0]?.alone) {
          part = { sellerId, zone, drafts: [], changes: [] };
          parts.push(part);
        }
        part.drafts.push(draft);
        part.changes.push(change);
        lines += size;
      }
      // A script on Cluster may touch one slot, and so one seller.
      if (this.store.isCluster) send();
    }
    send();
    await Promise.all(calls);
  }

  async #call(parts: Part[], batch: Batch, now: number): Promise<void> {
    const { keyspace } = this.store;
    const input = parts.map(({ sellerId, zone, changes }) => {
      const { board, base } = sellerKeys(keyspace, sellerId);
      return [board, base, zone, batch.registered.has(sellerId), changes];
    });
    const args = [Math.ceil(now / 1000), this.options.defaultZone, JSON.stringify(input)];
    if (parts.some(({ drafts }) => drafts.some((draft) => draft.conflicts || draft.unmatched))) {
      await this.#noteAnomalies(parts, now);
    }
    const key = sellerKeys(keyspace, parts[0]?.sellerId ?? '').meta;
    const replies: Record<string, PartReply> = JSON.parse(await writeOrders(this.store, [key], args));
    for (const [index, part] of parts.entries()) this.#takeReply(part, replies[index + 1] ?? {}, batch);
  }

  async #noteAnomalies(parts: Part[], now: number): Promise<void> {
    const conflicts = parts.flatMap(({ sellerId, drafts }) =>
      drafts.flatMap(({ conflicts = [], events: [event] }) => {
        const subject = event?.type === 'credit' ? { creditId: event.creditId } : { orderId: event?.orderId };
        return conflicts.map((revision): Conflict => ({ sellerId, ...subject, revision }));
      }),
    );
    const unmatched = parts.filter(({ drafts }) => drafts.some((draft) => draft.unmatched));
    if (conflicts.length > 0) await this.options.onConflicts(conflicts, now);
    await noteUnmatched(
      this.store,
      unmatched.map(({ sellerId }) => sellerId),
      now,
    );
  }

  #takeReply({ sellerId, zone, drafts }: Part, reply: PartReply, batch: Batch): void {
    if (reply.unregistered) batch.registered.add(sellerId);
    if (reply.zone) this.#zones.set(sellerId, reply.zone);

    for (const [index, draft] of drafts.entries()) {
      const verdict = reply.orders?.[index + 1];
      if (reply.unregistered || reply.zone) {
        batch.again(sellerId, draft);
      } else if (reply.error && drafts.length > 1) {
        draft.alone = true;
        batch.again(sellerId, draft);
      } else if (reply.error) {
        batch.settle(draft, () => rejected(reply.error ?? ''));
      } else if (verdict === undefined) {
        batch.settle(draft, (outcome) => outcome);
        if (draft.outcomes.some(({ kind }) => kind === 'applied')) batch.changed.add(sellerId);
      } else if (verdict === 'repeat') {
        batch.settle(draft, (outcome) => (outcome.kind === 'applied' ? REPEAT : outcome));
      } else {
        if (verdict === 'sealed') draft.refuseSealed(zone);
        else draft.learn(verdict[0]);
        batch.again(sellerId, draft);
      }
    }
  }
}
