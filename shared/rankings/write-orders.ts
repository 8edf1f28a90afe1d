import { announce } from '../runtime/changes.js';
import { type Outcome, REPEAT, rejected } from '../runtime/job.js';
import { script } from '../runtime/lua.js';
import type { Store } from '../runtime/store.js';
import { type Conflict, noteUnmatched } from './anomalies.js';
import { Batch } from './batch.js';
import { type Draft, weightOf } from './draft.js';
import type { OrderEvent } from './events.js';
import { sellerKeys } from './keys.js';
import { registerSellers, ZoneGuesses } from './sellers.js';

const writeOrders = script<string>(import.meta.url, 'write-orders');

/** Order lines in one script call, which bounds how long it holds Redis. One order is never split. */
const LINES_PER_CALL = 200;
/** A derived board costs a line about half of what the stored boards do. */
const VIEW_WEIGHT = 0.5;
const MAX_SELLERS_WITH_VIEWS = 100_000;
/** Calls under way at once. On Cluster each holds one seller, and they go to many nodes. */
const LANES = { standalone: 10, cluster: 64 };

/** Some orders of one seller, in one call. */
interface Part {
  sellerId: string;
  zone: string;
  drafts: Draft[];
}

interface Call {
  parts: Part[];
  /** The parts as the script takes them. */
  json: string;
}

/** What the script says of a part that did not simply go through; see `lua/write-orders.lua`. */
interface PartReply {
  unregistered?: true;
  zone?: string;
  error?: string;
  orders?: Record<string, 'repeat' | 'sealed' | [record: string]>;
  views?: number;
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
  /** How many derived boards a seller had at its last write, if any. */
  readonly #views = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly options: WriterOptions,
  ) {
    this.#zones = new ZoneGuesses(options.defaultZone);
  }

  async handle(events: OrderEvent[], now: number): Promise<Outcome[]> {
    const batch = new Batch(events);
    // Saves a refused first try for sellers that this process meets for the first time.
    const unmet = batch.sellerIds.filter((sellerId) => !this.#zones.has(sellerId));
    await this.#register(unmet, batch);
    for (const sellerId of unmet) this.#zones.set(sellerId, this.#zones.get(sellerId));

    const lane = async (): Promise<void> => {
      for (let call = this.#nextCall(batch); call; call = this.#nextCall(batch))
        await this.#send(call, batch, now);
    };
    // All lanes are awaited even if one fails, so that none is still writing when the batch is tried again.
    const lanes = Array.from({ length: this.store.isCluster ? LANES.cluster : LANES.standalone }, lane);
    for (const result of await Promise.allSettled(lanes))
      if (result.status === 'rejected') throw result.reason;
    // Again after the write: a purge in between would leave a seller that no sweep visits.
    await registerSellers(this.store, batch.registered);
    await announce(this.store, 'seller', batch.changed);
    return batch.outcomes;
  }

  #nextCall(batch: Batch): Call | undefined {
    const parts: Part[] = [];
    const input: unknown[] = [];
    let [lines, sizeAt] = [0, 0];
    for (let draft = batch.peek(); draft; draft = batch.peek()) {
      const { sellerId } = draft;
      let part = parts.at(-1);
      // A script on Cluster may touch one slot, and so one seller.
      if (part && part.sellerId !== sellerId && this.store.isCluster) break;
      const zone = this.#zones.get(sellerId);
      const change = draft.change(zone);
      lines += weightOf(change) * (1 + VIEW_WEIGHT * (this.#views.get(sellerId) ?? 0));
      if (part && lines > LINES_PER_CALL) break;

      if (part?.sellerId !== sellerId || draft.alone || part.drafts[0]?.alone) {
        const { board, base } = sellerKeys(this.store.keyspace, sellerId);
        sizeAt = input.push(board, base, zone, batch.registered.has(sellerId), 0) - 1;
        part = { sellerId, zone, drafts: [] };
        parts.push(part);
      }
      part.drafts.push(draft);
      input.push(...change);
      input[sizeAt] = input.length - sizeAt - 1;
      batch.advance();
    }
    return parts.length > 0 ? { parts, json: JSON.stringify(input) } : undefined;
  }

  async #send({ parts, json }: Call, batch: Batch, now: number): Promise<void> {
    if (parts.some(({ drafts }) => drafts.some((draft) => draft.conflicts || draft.unmatched))) {
      await this.#noteAnomalies(parts, now);
    }
    const key = sellerKeys(this.store.keyspace, parts[0]?.sellerId ?? '').meta;
    const seconds = Math.ceil(now / 1000);
    const args = [seconds, `${seconds.toString(36)} `, this.options.defaultZone, json];
    const replies: Record<string, PartReply> = JSON.parse(await writeOrders(this.store, [key], args));

    const unlisted = parts.filter((_, index) => replies[index + 1]?.unregistered);
    await this.#register(
      unlisted.map(({ sellerId }) => sellerId),
      batch,
    );
    batch.again(parts.flatMap((part, index) => this.#takeReply(part, replies[index + 1] ?? {}, batch)));
  }

  /** A seller is listed before its first write, or a crash could leave one that no sweep visits. */
  async #register(sellerIds: string[], batch: Batch): Promise<void> {
    await registerSellers(this.store, sellerIds);
    for (const sellerId of sellerIds) batch.registered.add(sellerId);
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

  /** Settles what it can, and gives the orders to try again. */
  #takeReply({ sellerId, zone, drafts }: Part, reply: PartReply, batch: Batch): Draft[] {
    if (reply.zone) this.#zones.set(sellerId, reply.zone);
    if (reply.unregistered || reply.zone) return drafts;
    // One event is at fault. Narrow it down to its order, and then within that.
    const suspects = reply.error && (drafts.length > 1 ? drafts : drafts.flatMap((draft) => draft.byEvent()));
    if (suspects && suspects.length > 1) {
      for (const draft of suspects) draft.alone = true;
      return suspects;
    }
    if (this.#views.size >= MAX_SELLERS_WITH_VIEWS) this.#views.clear();
    if (reply.views) this.#views.set(sellerId, reply.views);
    else this.#views.delete(sellerId);
    return drafts.filter((draft, index) => {
      const verdict = reply.orders?.[index + 1];
      if (verdict === 'sealed') draft.refuseSealed(zone);
      else if (Array.isArray(verdict)) draft.learn(verdict[0]);
      else batch.settle(draft, reply.error ? rejected(reply.error) : verdict && REPEAT);
      return verdict !== undefined && verdict !== 'repeat';
    });
  }
}
