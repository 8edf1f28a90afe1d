import { announce } from '../../runtime/changes.js';
import { type Outcome, REPEAT, rejected } from '../../runtime/job.js';
import { script } from '../../runtime/lua.js';
import type { Store } from '../../runtime/store.js';
import type { OrderEvent } from '../events.js';
import { sellerKeys } from '../keys.js';
import { type Conflict, noteUnmatched } from '../orders/anomalies.js';
import { registerSellers, ZoneGuesses } from '../sellers/sellers.js';
import { Batch } from './batch.js';
import type { Draft } from './draft.js';
import { type Call, Packer, type Part } from './wire.js';

const writeOrders = script<string>(import.meta.url, 'write-orders');

/** Calls under way at once. On Cluster each holds one seller, and they go to many nodes. */
const LANES = { standalone: 10, cluster: 64 };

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
  readonly #packer: Packer;

  constructor(
    private readonly store: Store,
    private readonly options: WriterOptions,
  ) {
    this.#zones = new ZoneGuesses(options.defaultZone);
    this.#packer = new Packer(store, this.#zones);
  }

  async handle(events: OrderEvent[], now: number): Promise<Outcome[]> {
    const batch = new Batch(events);
    // Saves a refused first try for sellers that this process meets for the first time.
    const unmet = batch.sellerIds.filter((sellerId) => !this.#zones.has(sellerId));
    await this.#register(unmet, batch);
    for (const sellerId of unmet) this.#zones.set(sellerId, this.#zones.get(sellerId));

    const lane = async (): Promise<void> => {
      for (let call = this.#packer.nextCall(batch); call; call = this.#packer.nextCall(batch))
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
    this.#packer.learnViews(sellerId, reply.views);
    return drafts.filter((draft, index) => {
      const verdict = reply.orders?.[index + 1];
      if (verdict === 'sealed') draft.refuseSealed(zone);
      else if (Array.isArray(verdict)) draft.learn(verdict[0]);
      else batch.settle(draft, reply.error ? rejected(reply.error) : verdict && REPEAT);
      return verdict !== undefined && verdict !== 'repeat';
    });
  }
}
