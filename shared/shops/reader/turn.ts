import { readSellerFacts, type SellerFacts } from '../../rankings/sellers/gaps.js';
import type { Context } from '../../runtime/process/context.js';
import type { Adapter } from '../adapter.js';
import { type Command, change, type Fields, type Progress, progressOf, SOURCE } from '../connection.js';
import type { Send } from '../mapping.js';

/** The connection has ended or changed, or another reader has it. */
export class TurnOver extends Error {}

/**
 * The database's revisions are its reader's clock plus this. That tells its orders from all others, also after a
 * restore, at no cost in memory.
 */
const SOURCE_REVISIONS = 8e15;

/** What one process knows while it is its turn to read a shop, or the database. */
export class Turn {
  readonly isDatabase: boolean;
  readonly progress: Progress;
  readonly pollMs: number;
  /** Added to a tick to make a revision. */
  readonly revisionBase: number;
  /** Each seller as it was when this step, or this turn of the history, first met it. */
  readonly sellers = new Map<string, Promise<SellerFacts>>();
  /** The latest tick. */
  clock: number;
  /** Until then a reread waits for the workers. */
  backlogUntil = 0;
  /** When the latest changes were last read ahead of a long poll. */
  latestReadAt = 0;

  constructor(
    readonly context: Context,
    readonly sellerId: string,
    readonly fields: Fields,
    readonly adapter: Adapter,
    readonly send: Send,
    readonly signal: AbortSignal,
  ) {
    this.isDatabase = sellerId === SOURCE;
    this.progress = progressOf(fields);
    this.pollMs = this.isDatabase ? context.config.SOURCE_POLL : context.config.SHOP_POLL;
    this.revisionBase = this.isDatabase ? SOURCE_REVISIONS : 0;
    this.clock = Math.max(Number(fields.clock ?? 0), Number(fields.connectedAt));
  }

  /** The time for what is read next: the clock's, but above that of every earlier read, on whichever machine. */
  tick(): number {
    // By 2, since a variant that is gone is delisted a millisecond after it was last seen.
    this.clock = Math.max(Date.now(), this.clock + 2);
    return this.clock;
  }

  /** Whether a purchase with this revision came from this shop's reader. */
  isOwn(revision: number): boolean {
    if (this.isDatabase) return revision >= SOURCE_REVISIONS;
    return revision >= Number(this.fields.connectedAt) && revision < SOURCE_REVISIONS;
  }

  seller(sellerId: string): Promise<SellerFacts> {
    const { store, config } = this.context;
    const facts = this.sellers.get(sellerId) ?? readSellerFacts(store, sellerId, config.TIME_ZONE);
    this.sellers.set(sellerId, facts);
    return facts;
  }

  /** Runs the commands and gives the last reply, unless another reader has taken over. */
  async change(commands: Command[]): Promise<unknown> {
    this.signal.throwIfAborted();
    const { store } = this.context;
    const replies = await store.write(() => change(store, this.sellerId, commands, this.fields.reader));
    if (!replies) throw new TurnOver();
    return replies[0];
  }
}
