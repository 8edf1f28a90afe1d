/**
 * Applies a batch of order events. The rules run here, on the record that is believed to be stored (draft.ts). The
 * script then writes the record and its effect on the leaderboards in one step if the belief holds, and otherwise
 * replies with what is stored, so that the order can be merged again (call.ts).
 */
import { later, type Outcome, rejected, retry } from '../../runtime/jobs/job.js';
import type { Store } from '../../runtime/redis/store.js';
import type { OrderEvent } from '../events.js';
import { bucketKey, recordField, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { type Conflict, noteConflicts, noteMatched, noteUnmatched } from '../orders/anomalies.js';
import { LOCKED_EVENT_MS } from '../sellers/access.js';
import { registerSellers } from '../sellers/directory.js';
import { closeUpTo } from '../sellers/gaps.js';
import {
  type Change,
  type Defaults,
  type Part,
  type PartReply,
  type Settings,
  settingsOf,
  writeParts,
} from './call.js';
import { Draft } from './draft.js';

/** On Cluster a call holds only one seller, and the calls go to many nodes. */
const CALLS_AT_ONCE = { standalone: 10, cluster: 64 };
/** Order lines in one script call, which bounds how long it blocks Redis. One order is never split. */
const LINES_PER_CALL = 200;
/** Reading a seller's settings, checking its keys and writing its totals cost Redis as much as this many lines. */
const LINES_PER_SELLER = 5;
/** A try is lost only to another worker changing the same order, so this many are very unlikely. */
const MAX_TRIES = 50;
const SELLERS_REMEMBERED = 100_000;

/** A long record costs Redis time even when few of its lines change. */
const linesIn = ({ effects, record }: Change): number => Math.max(1, effects.length, record.length / 200);

export interface WriterOptions extends Defaults {
  retentionMs?: number | undefined;
  /** Told once of each conflict. */
  onConflict?(conflict: Conflict): void;
}

export class OrderWriter {
  /** Each seller's settings as last heard. Stale ones cost a round trip and no more. */
  readonly settings = new Map<string, Settings>();
  /** What is assumed of a seller until the script says otherwise. */
  readonly defaults: Settings;

  constructor(
    readonly store: Store,
    readonly options: WriterOptions,
  ) {
    this.defaults = settingsOf({ zone: options.defaultZone });
  }

  async handle(events: OrderEvent[], now: number, signal?: AbortSignal): Promise<Outcome[]> {
    const { retentionMs } = this.options;
    const cutoff = retentionMs && (await this.store.now()) - retentionMs;
    if (this.settings.size > SELLERS_REMEMBERED) this.settings.clear();
    return new Batch(this, events, now, cutoff).write(signal);
  }
}

/** A part, with the draft behind each of its changes. */
interface DraftedPart extends Part {
  drafts: Draft[];
}

class Batch {
  readonly #store: Store;
  readonly #outcomes: Outcome[];
  /** The positions of each seller's events. Drafts are made from them as late as possible, so that memory is freed early. */
  readonly #positions = new Map<string, number[]>();
  readonly #sellersLeft: Iterator<number[]>;
  /** The orders that wait for a call, with the next one last. */
  readonly #drafts: Draft[] = [];
  /** The records that were read beforehand, by the position of a refund or cancel. */
  readonly #records = new Map<number, string>();
  /** Sellers that may be new to Redis, and that this batch has put in the list of sellers. */
  readonly #registered = new Set<string>();
  readonly #changed = new Set<string>();
  /** Orders that have both a purchase and a refund or cancel. */
  readonly #matched: Draft[] = [];

  /** Days that ended before the instant `cutoff` are closed. */
  constructor(
    private readonly writer: OrderWriter,
    private readonly events: OrderEvent[],
    private readonly now: number,
    private readonly cutoff: number | undefined,
  ) {
    this.#store = writer.store;
    this.#outcomes = new Array(events.length).fill(retry('the order kept being changed by other workers'));
    events.forEach(({ sellerId }, position) => {
      if (!this.#positions.get(sellerId)?.push(position)) this.#positions.set(sellerId, [position]);
    });
    this.#sellersLeft = this.#positions.values();
  }

  async write(signal: AbortSignal | undefined): Promise<Outcome[]> {
    const { store, settings, defaults } = this.writer;
    const sellerIds = [...this.#positions.keys()];
    // The script refuses a new seller that is not registered. Registering all that may be new saves that round trip.
    const unknown = sellerIds.filter((sellerId) => !settings.has(sellerId));
    for (const sellerId of unknown) settings.set(sellerId, defaults);
    await Promise.all([this.#register(unknown), this.#readRecords()]);

    const length = store.isCluster ? CALLS_AT_ONCE.cluster : CALLS_AT_ONCE.standalone;
    // All are awaited even if one fails, so that none is still writing when the batch is tried again.
    for (const result of await Promise.allSettled(Array.from({ length }, () => this.#callUntilDone(signal))))
      if (result.status === 'rejected') throw result.reason;

    await Promise.all([
      // A purge during the write would have taken a new seller off the list again.
      registerSellers(store, this.#registered),
      noteMatched(store, this.#matched),
      sellersChanged(store, sellerIds, this.#changed),
    ]);
    return this.#outcomes;
  }

  async #register(sellerIds: string[]): Promise<void> {
    await registerSellers(this.#store, sellerIds);
    for (const sellerId of sellerIds) this.#registered.add(sellerId);
  }

  /** A refund or cancel nearly always has a record. Reading it now saves the order a refused try and a call of its own. */
  async #readRecords(): Promise<void> {
    const { redis, keyspace } = this.#store;
    const reads: Promise<unknown>[] = [];
    this.events.forEach((event, position) => {
      if (event.type !== 'refund' && event.type !== 'cancel') return;
      const field = recordField('order', event.orderId);
      const read = redis.hget(bucketKey(sellerKeys(keyspace, event.sellerId).base, field), field);
      reads.push(read.then((record) => this.#records.set(position, record ?? '')));
    });
    // If a read fails, the script meets the same fault, and names it.
    await Promise.allSettled(reads);
  }

  async #callUntilDone(signal: AbortSignal | undefined): Promise<void> {
    for (let parts = this.#nextCall(); parts.length > 0; parts = this.#nextCall()) {
      signal?.throwIfAborted();
      const anomalous = parts.flatMap(({ drafts }) =>
        drafts.filter((each) => each.conflicts || each.matched === false),
      );
      if (anomalous.length > 0) await this.#noteAnomalies(anomalous);
      const replies = await writeParts(this.#store, parts, this.writer.options);
      const unlisted = parts.filter((_, index) => replies[index]?.unregistered);
      if (unlisted.length > 0) await this.#register(unlisted.map(({ sellerId }) => sellerId));
      const again = parts.flatMap((part, index) => this.#takeReply(part, replies[index] as PartReply));
      for (const draft of again.reverse()) if (++draft.tries < MAX_TRIES) this.#drafts.push(draft);
    }
  }

  /** The parts of the next call; none when all is written. A script on Cluster may touch only one seller. */
  #nextCall(): DraftedPart[] {
    const parts: DraftedPart[] = [];
    let lines = 0;
    for (let draft = this.#peek(); draft; draft = this.#peek()) {
      const { sellerId } = draft;
      const last = parts.at(-1);
      if (last && last.sellerId !== sellerId && this.#store.isCluster) break;
      const joins = last?.sellerId === sellerId && !draft.alone && !last.drafts[0]?.alone;
      const part = joins ? last : this.#newPart(sellerId);
      const change = draft.change(part);
      lines += linesIn(change) + (last && !joins ? LINES_PER_SELLER : 0);
      if (last && lines > LINES_PER_CALL) break;

      if (!joins) parts.push(part);
      part.changes.push(change);
      part.drafts.push(draft);
      draft.addNames(part);
      this.#drafts.pop();
    }
    return parts;
  }

  #newPart(sellerId: string): DraftedPart {
    const settings = this.writer.settings.get(sellerId) ?? this.writer.defaults;
    const { currency, zone } = settings;
    const gaps = closeUpTo(settings.gaps, zone, this.cutoff);
    const registered = this.#registered.has(sellerId);
    return { sellerId, settings, currency, gaps, registered, changes: [], names: undefined, drafts: [] };
  }

  #peek(): Draft | undefined {
    if (this.#drafts.length === 0) this.#draftNextSeller();
    return this.#drafts.at(-1);
  }

  #draftNextSeller(): void {
    const drafts = new Map<string, Draft>();
    for (const position of this.#sellersLeft.next().value ?? []) {
      const event = this.events[position] as OrderEvent;
      const field =
        event.type === 'credit' ? recordField('credit', event.creditId) : recordField('order', event.orderId);
      let draft = drafts.get(field);
      if (draft) draft.add(event, position);
      else {
        draft = new Draft(field, event, position);
        drafts.set(field, draft);
      }
      if (event.type !== 'purchase') draft.stored = this.#records.get(position) ?? draft.stored;
    }
    for (const draft of drafts.values()) this.#drafts.push(draft);
    this.#drafts.reverse();
  }

  /** This comes before the write, so that a crash cannot hide an anomaly. */
  async #noteAnomalies(drafts: Draft[]): Promise<void> {
    const conflicts = drafts.flatMap(({ sellerId, conflicts = [], events: [event] }) => {
      const subject = event?.type === 'credit' ? { creditId: event.creditId } : { orderId: event?.orderId };
      return conflicts.map((revision): Conflict => ({ sellerId, ...subject, revision }));
    });
    for (const conflict of await noteConflicts(this.#store, conflicts, this.now))
      this.writer.options.onConflict?.(conflict);
    const unmatched = drafts.filter(({ matched }) => matched === false);
    await noteUnmatched(this.#store, unmatched, this.now);
  }

  /** Records the outcomes that the reply decides, and gives the orders to try again. */
  #takeReply({ sellerId, drafts }: DraftedPart, reply: PartReply): Draft[] {
    if (reply.settings) this.writer.settings.set(sellerId, settingsOf(reply.settings));
    if (reply.unregistered || reply.settings) return drafts;
    if (reply.error) return this.#narrowDown(drafts, reply.error);
    if (reply.locked) {
      const waiting = later(LOCKED_EVENT_MS);
      for (const { positions } of drafts)
        for (const position of positions) this.#outcomes[position] = waiting;
      return [];
    }
    const again: Draft[] = [];
    drafts.forEach((draft, index) => {
      const skipped = reply.skipped?.[index + 1];
      if (typeof skipped !== 'object') this.#settle(draft, skipped === 'repeat');
      else if (skipped.error) again.push(...this.#narrowDown([draft], skipped.error));
      else {
        draft.stored = skipped.stored as string;
        again.push(draft);
      }
    });
    return again;
  }

  /** Records the outcomes of a draft whose record is stored: by this call or, if it is a `repeat`, by an earlier one. */
  #settle(draft: Draft, repeat: boolean): void {
    if (draft.matched) this.#matched.push(draft);
    draft.positions.forEach((position, index) => {
      const outcome = draft.outcomes[index] as Outcome;
      this.#outcomes[position] =
        repeat && outcome.kind === 'applied' ? { ...outcome, kind: 'repeat' } : outcome;
      if (!repeat && outcome.kind === 'applied') this.#changed.add(draft.sellerId);
    });
  }

  /** To find the event that caused an error, each order is tried alone, and then each event of the one that fails. */
  #narrowDown(drafts: Draft[], error: string): Draft[] {
    const suspects = drafts.length > 1 ? drafts : drafts.flatMap((draft) => draft.byEvent());
    for (const draft of suspects) draft.alone = true;
    if (suspects.length > 1) return suspects;
    this.#outcomes[suspects[0]?.positions[0] as number] = rejected(error);
    return [];
  }
}
