/**
 * Keeps the file equal to Redis, seller by seller. It follows the seller's list of changes from a bookmark. If there is
 * no bookmark, or Redis no longer has it, it loads the whole seller again.
 */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { BUCKETS, bucketOf, sellerKeys } from '../rankings/keys.js';
import { type Gaps, parseGaps } from '../rankings/sellers/gaps.js';
import { chunks } from '../runtime/batcher.js';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { pairsOf } from '../runtime/redis/scan.js';
import { Batch } from './batch.js';
import type { Database } from './database.js';
import { Sql, sql } from './sql.js';
import { SELLERS_TABLES, type Seller, type State } from './tables.js';

const readChanges = script<string>(import.meta.url, 'read-changes');

const SELLERS_PER_CALL = { standalone: 100, cluster: 1 };
const CALLS_AT_ONCE = { standalone: 2, cluster: 32 };
/** Lines and products in one transaction. A seller's question waits for one of them at most. */
const BATCH_SIZE = 150_000;
/** A seller whose load has to start over this often is being rewritten in Redis, and is tried again later. */
const MAX_STARTS = 3;
/** Rewriting the file after purges takes at most this share of the time. */
const REWRITE_SHARE = 0.05;

/** How far a load has come. A `part` from 0 up is that bucket of orders; the seller's other keys come before. */
interface Place {
  part: number;
  cursor: string;
}

/** What lua/read-changes.lua is asked about one seller. */
interface Request {
  base: string;
  bookmark: string | undefined;
  behind: number | undefined;
  place: Place | undefined;
}

type Setting =
  'name' | 'currency' | 'zone' | 'wanted' | 'gaps' | 'filling' | 'public' | 'inMarket' | 'logged';

/** What it says of that seller, besides the settings in its `:meta`. */
interface Status extends Partial<Record<Setting, string>> {
  gone?: true;
  /** A key has the wrong type. */
  damage?: string;
  /** A load has begun. */
  started?: true;
  /** Absent if the seller cannot be followed for now. */
  bookmark?: string;
  /** Above 0 if there are more changes. */
  behind: number;
  products?: [id: string, name: string | false, details: string | false, listing: string | false][];
  /** For a load: the next fields of `:rest`, whose part is below 0, and of the buckets. */
  pieces?: [part: number, isDone: boolean, fieldsAndValues?: string[]][];
  place?: Place;
}

/** Each change is 'orders', and then a field, its old record and its new one, for each order. */
type Reply = [Status, changes: string[][]];

/** A seller that is being loaded. No query sees its lines until it is whole and replaces its older copy. */
interface Load {
  seller: Seller;
  place: Place;
  /** The hash that is being scanned. It is held back, since a scan may give a field twice and a change may replace one. */
  fields: Map<string, string>;
  starts: number;
}

export class Follower {
  /** Rises with every change that an answer could show. */
  version = 0;
  /** Rises when a seller is purged. */
  purges = 0;
  readonly sellers = new Map<string, Seller>();
  /** The sellers that are left out, each with the reason. */
  readonly damaged = new Map<string, string>();
  readonly #loads = new Map<string, Load>();
  readonly #inTurn = pLimit(1);
  #failure: unknown;
  #rewriteAt = 0;

  private constructor(
    private readonly context: Pick<Context, 'store' | 'log' | 'config'>,
    private readonly database: Database,
    private readonly state: State,
  ) {}

  static async open(context: Follower['context'], database: Database): Promise<Follower> {
    return database.transaction(async (run) => {
      // A load that was cut short has left rows of a seller that was never stored.
      for (const table of SELLERS_TABLES) {
        await run(sql`DELETE FROM ${new Sql(table)} WHERE seller NOT IN (SELECT n FROM sellers)`);
      }
      const follower = new Follower(context, database, (await run<State>(sql`FROM state`))[0] as State);
      for (const seller of await run<Seller>(sql`FROM sellers`)) follower.sellers.set(seller.id, seller);
      return follower;
    });
  }

  /**
   * Resolves once the file has all that was written to these sellers before the call. Concurrent calls take turns,
   * one batch each.
   */
  async sync(sellerIds: Iterable<string>, signal: AbortSignal): Promise<void> {
    const left = [...sellerIds].reverse();
    while (left.length > 0) await this.#inTurn(() => this.#fillBatch(left, signal));
  }

  /** Rewrites the file after a purge, so that none of the seller's bytes stay in it. */
  async rewriteIfDue(): Promise<void> {
    if (!this.state.hasPurged || performance.now() < this.#rewriteAt) return;
    await this.#inTurn(async () => {
      const started = performance.now();
      await this.database.rewrite();
      this.state.hasPurged = false;
      this.#rewriteAt = started + (performance.now() - started) / REWRITE_SHARE;
    });
  }

  async #fillBatch(left: string[], signal: AbortSignal): Promise<void> {
    // After a batch that could not be stored, what is in memory is ahead of the file.
    if (this.#failure) throw this.#failure;
    const { store } = this.context;
    const [batch, kind] = [new Batch(this.state), store.isCluster ? 'cluster' : 'standalone'] as const;
    const lane = async (): Promise<void> => {
      while (left.length > 0 && batch.size < BATCH_SIZE) {
        signal.throwIfAborted();
        // A seller that is being loaded fills a call by itself.
        const sellerIds = left
          .splice(this.#loads.has(left.at(-1) as string) ? -1 : -SELLERS_PER_CALL[kind])
          .reverse();
        const replies = await store.read(() => this.#read(sellerIds));
        const unfinished = sellerIds.filter(
          (id, index) => !replies[index] || !this.#take(id, replies[index], batch),
        );
        left.push(...unfinished.reverse());
      }
    };
    const lanes = await Promise.allSettled(Array.from({ length: CALLS_AT_ONCE[kind] }, lane));
    try {
      if (batch.changes || batch.size + batch.sellers.size > 0)
        await this.database.transaction((run, connection) => batch.store(run, connection));
    } catch (error) {
      this.#failure = error;
      throw error;
    }
    if (batch.changes) this.version++;
    for (const result of lanes) if (result.status === 'rejected') throw result.reason;
  }

  async #read(sellerIds: string[]): Promise<Reply[]> {
    const { store } = this.context;
    const requests = sellerIds.map((id): Request => {
      const load = this.#loads.get(id);
      const { bookmark, behind } = load?.seller ?? this.sellers.get(id) ?? {};
      return {
        base: sellerKeys(store.keyspace, id).base,
        bookmark: bookmark ?? undefined,
        behind,
        place: load?.place,
      };
    });
    const { meta } = sellerKeys(store.keyspace, sellerIds[0] as string);
    const args = [`#${randomUUID()}`, BUCKETS, JSON.stringify(requests)];
    return JSON.parse(await readChanges(store, [meta], args));
  }

  /** Adds a reply to the batch. False if there is more to read of the seller. */
  #take(id: string, reply: Reply, batch: Batch): boolean {
    const [status] = reply;
    try {
      if (status.damage) throw new Error(status.damage);
      if (!status.gone) return this.#follow(id, reply, batch);
      if (this.#remove(id, batch)) [this.state.hasPurged, this.purges] = [true, this.purges + 1];
      this.damaged.delete(id);
    } catch (error) {
      const reason = messageOf(error);
      if (!this.damaged.has(id))
        this.context.log.error({ sellerId: id, reason }, 'the market leaves out a seller');
      this.damaged.set(id, reason);
      if (this.sellers.get(id)?.problem === 'damaged') this.#abandonLoad(id, batch);
      else this.#replace({ ...this.#newSeller(id), problem: 'damaged' }, batch);
    }
    return true;
  }

  #newSeller(id: string): Seller {
    const unset = {
      name: null,
      currency: null,
      zone: null,
      gaps: null,
      problem: null,
      bookmark: null,
      logged: null,
    };
    const defaults = { sold: false, public: false, inMarket: true, orders: 0, reset: 0, behind: 0 };
    return { n: ++this.state.position, id, ...unset, ...defaults };
  }

  #abandonLoad(id: string, batch: Batch): boolean {
    const load = this.#loads.get(id);
    if (load) batch.drop(load.seller);
    return this.#loads.delete(id);
  }

  /** False if the file had nothing of it. */
  #remove(id: string, batch: Batch): boolean {
    const [seller, wasLoading] = [this.sellers.get(id), this.#abandonLoad(id, batch)];
    if (seller) batch.drop(seller);
    return this.sellers.delete(id) || wasLoading;
  }

  #replace(seller: Seller, batch: Batch): Seller {
    this.#remove(seller.id, batch);
    this.sellers.set(seller.id, seller);
    batch.reset(seller);
    batch.sellers.add(seller);
    return seller;
  }

  #follow(id: string, [status, changes]: Reply, batch: Batch): boolean {
    const starts = (this.#loads.get(id)?.starts ?? 0) + 1;
    if (status.started || !status.bookmark) this.#abandonLoad(id, batch);
    if (!status.bookmark || (status.started && starts > MAX_STARTS)) {
      // The older copy stays until it can be loaded, and answers say that they are incomplete.
      const seller = this.sellers.get(id) ?? this.#replace(this.#newSeller(id), batch);
      this.#update(seller, { ...status, filling: '1', bookmark: undefined }, batch);
      return true;
    }
    if (status.started) {
      // Any part below 0 will do: no bucket has been read, and the reply's `place` replaces this.
      const place = { part: -1, cursor: '0' };
      this.#loads.set(id, { seller: this.#newSeller(id), place, fields: new Map(), starts });
    }

    const load = this.#loads.get(id);
    const seller = load?.seller ?? (this.sellers.get(id) as Seller);
    const gaps = parseGaps(status.gaps);
    for (const change of changes) {
      for (const [field = '', before, after = ''] of chunks(change.slice(1), 3)) {
        // A load takes a change only if it has passed the order's bucket. Otherwise its scan has the new record.
        const bucketsAhead = load ? bucketOf(field) - load.place.part : -1;
        if (bucketsAhead === 0) load?.fields.set(field, after);
        if (bucketsAhead >= 0) continue;
        if (before) batch.addRecord(seller, gaps, field, before, -1);
        if (after) batch.addRecord(seller, gaps, field, after, 1);
      }
    }
    for (const product of status.products ?? []) batch.describe(seller, ...product);
    if (load) return this.#continueLoad(load, status, gaps, batch);
    this.#update(seller, status, batch);
    return status.behind === 0;
  }

  /** False if the load has more to read. */
  #continueLoad(load: Load, status: Status, gaps: Gaps, batch: Batch): boolean {
    const { seller, fields } = load;
    for (const [part, isDone, values = []] of status.pieces ?? []) {
      for (const [field, value] of pairsOf(values)) fields.set(field, value);
      if (!isDone) continue;
      for (const [field, value] of fields) {
        if (part < 0) batch.addRest(seller, gaps, field, value);
        else batch.addRecord(seller, gaps, field, value, 1);
      }
      fields.clear();
    }
    [load.place, seller.bookmark, seller.behind] = [
      status.place as Place,
      status.bookmark as string,
      status.behind,
    ];
    if (load.place.part < BUCKETS) return false;
    this.#loads.delete(seller.id);
    this.damaged.delete(seller.id);
    this.#update(this.#replace(seller, batch), status, batch);
    return true;
  }

  /** Stores the seller's settings and bookmark, if they have changed. */
  #update(seller: Seller, status: Status, batch: Batch): void {
    // These decide which sums count the seller.
    const scope = {
      currency: status.currency ?? null,
      public: status.public ? status.public === 'true' : this.context.config.PUBLIC_SELLERS,
      inMarket: status.inMarket !== 'false',
    };
    const shown = {
      name: status.name || null,
      zone: status.zone ?? status.wanted ?? null,
      sold: status.zone !== undefined,
      gaps: status.gaps ?? null,
      problem: status.filling ? 'filling' : null,
    };
    const isCurrent = status.bookmark && status.behind === 0 && status.logged;
    const place = {
      bookmark: status.bookmark ?? null,
      behind: status.behind ?? 0,
      logged: isCurrent ? Number(status.logged) : null,
    };
    const differs = (fields: object): boolean =>
      Object.entries(fields).some(([name, value]) => seller[name as keyof Seller] !== value);
    if (differs(scope)) batch.reset(seller);
    if (differs(shown)) batch.changes = true;
    if ([scope, shown, place].some(differs)) batch.sellers.add(Object.assign(seller, scope, shown, place));
  }
}
