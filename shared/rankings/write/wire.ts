import type { Store } from '../../runtime/store.js';
import { sellerKeys } from '../keys.js';
import type { ZoneGuesses } from '../sellers/sellers.js';
import type { Batch } from './batch.js';
import { type Draft, weightOf } from './draft.js';

/** Order lines in one script call, which bounds how long it holds Redis. One order is never split. */
const LINES_PER_CALL = 200;
/** A derived board costs a line about half of what the stored boards do. */
const VIEW_WEIGHT = 0.5;
const MAX_SELLERS_WITH_VIEWS = 100_000;

/** Some orders of one seller, in one call. */
export interface Part {
  sellerId: string;
  zone: string;
  drafts: Draft[];
}

export interface Call {
  parts: Part[];
  /** The parts as the script takes them. */
  json: string;
}

/** Cuts a batch into calls of `lua/write-orders.lua`, each short enough for Redis. */
export class Packer {
  /** How many derived boards a seller had at its last write, if any. */
  readonly #views = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly zones: ZoneGuesses,
  ) {}

  nextCall(batch: Batch): Call | undefined {
    const parts: Part[] = [];
    const input: unknown[] = [];
    let [lines, sizeAt] = [0, 0];
    for (let draft = batch.peek(); draft; draft = batch.peek()) {
      const { sellerId } = draft;
      let part = parts.at(-1);
      // A script on Cluster may touch one slot, and so one seller.
      if (part && part.sellerId !== sellerId && this.store.isCluster) break;
      const zone = this.zones.get(sellerId);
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

  learnViews(sellerId: string, views: number | undefined): void {
    if (this.#views.size >= MAX_SELLERS_WITH_VIEWS) this.#views.clear();
    if (views) this.#views.set(sellerId, views);
    else this.#views.delete(sellerId);
  }
}
