/** Keeps the file equal to Redis, seller by seller: by its list of changes, or else by loading all of it. */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { BUCKETS, bucketOf, sellerKeys } from '../rankings/keys.js';
import { parseGaps } from '../rankings/sellers/gaps.js';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { pairsOf } from '../runtime/redis/scan.js';
import { Batch, type Seller, type State } from './batch.js';
import type { Database } from './database.js';
import { Sql, sql } from './sql.js';

const readChanges = script<string>(import.meta.url, 'read-changes');

const [REST, FIRST_BUCKET] = [0, 4];
const SELLERS_PER_CALL = { standalone: 100, cluster: 1 };
const CALLS_AT_ONCE = { standalone: 2, cluster: 32 };
/** Lines and products in one transaction. A seller's question waits for one of them at most. */
const BATCH_SIZE = 150_000;
/** A seller whose load is undone this often in a row is being rewritten, and is tried again later. */
const MAX_STARTS = 3;
/** Rewriting the file after purges takes at most this share of the time. */
const REWRITE_SHARE = 0.05;

interface Place {
  part: number;
  cursor: string;
}

interface Request extends Partial<Pick<Seller, 'behind'>> {
  base: string;
  bookmark: string | undefined;
  place: Place | undefined;
}

type Stored = string | false;
type Settings = Partial<
  Record<
    'name' | 'currency' | 'zone' | 'wanted' | 'gaps' | 'filling' | 'public' | 'inMarket' | 'logged',
    string
  >
>;

interface Head extends Settings {
  gone?: true;
  damage?: string;
  started?: true;
  /** Absent if the seller cannot be followed for now. */
  bookmark?: string;
  /** Above 0 if there are more changes. */
  behind: number;
  products?: [id: string, name: Stored, entry: Stored, listing: Stored][];
  pieces?: [part: number, isDone: boolean, fieldsAndValues?: string[]][];
  place?: Place;
}

/** Each change is 'orders', and then a field, its old record and its new one, for each order. */
type Reply = [Head, changes: string[][]];

/** A seller on its way in. No query sees its lines until it takes the place of its older copy. */
interface Load {
  seller: Seller;
  place: Place;
  /** The hash that is being scanned. A scan may give a field twice, and changes overtake it. */
  fields: Map<string, string>;
  starts: number;
}

export class Follower {
  /** Rises with every change that an answer could show. */
  version = 0;
  /** Rises when a seller is purged. */
  purges = 0;
  readonly sellers = new Map<string, Seller>();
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
      // What a load left behind when it was cut short.
      for (const table of ['lines', 'memberships', 'products']) {
        await run(sql`DELETE FROM ${new Sql(table)} WHERE seller NOT IN (SELECT n FROM sellers)`);
      }
      const follower = new Follower(context, database, (await run<State>(sql`FROM state`))[0] as State);
      for (const seller of await run<Seller>(sql`FROM sellers`)) follower.sellers.set(seller.id, seller);
      return follower;
    });
  }

  /** Resolves once the file has all that was written to these sellers before the call. Calls take turns. */
  async sync(sellerIds: Iterable<string>, signal: AbortSignal): Promise<void> {
    const left = [...sellerIds].reverse();
    while (left.length > 0) await this.#inTurn(() => this.#fillBatch(left, signal));
  }

  /** Takes what purges have left out of the file's bytes. */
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
    // What is in memory is then ahead of the file.
    if (this.#failure) throw this.#failure;
    const { store } = this.context;
    const [batch, kind] = [new Batch(this.state), store.isCluster ? 'cluster' : 'standalone'] as const;
    const lane = async (): Promise<void> => {
      while (left.length > 0 && batch.size < BATCH_SIZE) {
        signal.throwIfAborted();
        // Few at a time while one of them fills whole calls.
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
    return JSON.parse(await readChanges(store, [meta], [`#${randomUUID()}`, JSON.stringify(requests)]));
  }

  /** False if there is more to read of the seller. */
  #take(id: string, reply: Reply, batch: Batch): boolean {
    const [head] = reply;
    try {
      if (head.damage) throw new Error(head.damage);
      if (!head.gone) return this.#follow(id, reply, batch);
      if (this.#remove(id, batch)) [this.state.hasPurged, this.purges] = [true, this.purges + 1];
      this.damaged.delete(id);
    } catch (error) {
      const reason = messageOf(error);
      if (!this.damaged.has(id))
        this.context.log.error({ sellerId: id, reason }, 'the market leaves out a seller');
      this.damaged.set(id, reason);
      if (this.sellers.get(id)?.lack === 'damaged') this.#abandon(id, batch);
      else this.#replace({ ...this.#newSeller(id), lack: 'damaged' }, batch);
    }
    return true;
  }

  #newSeller(id: string): Seller {
    const unset = {
      name: null,
      currency: null,
      zone: null,
      gaps: null,
      lack: null,
      bookmark: null,
      logged: null,
    };
    return {
      n: ++this.state.position,
      id,
      ...unset,
      sold: false,
      public: false,
      inMarket: true,
      orders: 0,
      reset: 0,
      behind: 0,
    };
  }

  #abandon(id: string, batch: Batch): boolean {
    const load = this.#loads.get(id);
    if (load) batch.drop(load.seller);
    return this.#loads.delete(id);
  }

  /** False if the file had nothing of it. */
  #remove(id: string, batch: Batch): boolean {
    const [seller, wasLoading] = [this.sellers.get(id), this.#abandon(id, batch)];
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

  #follow(id: string, [head, changes]: Reply, batch: Batch): boolean {
    const starts = (this.#loads.get(id)?.starts ?? 0) + 1;
    if (head.started || !head.bookmark) this.#abandon(id, batch);
    if (!head.bookmark || (head.started && starts > MAX_STARTS)) {
      // The older copy stays until it can be loaded, and answers say so.
      const seller = this.sellers.get(id) ?? this.#replace(this.#newSeller(id), batch);
      this.#update(seller, { ...head, filling: '1', bookmark: undefined }, batch);
      return true;
    }
    if (head.started)
      this.#loads.set(id, {
        seller: this.#newSeller(id),
        place: { part: 0, cursor: '0' },
        fields: new Map(),
        starts,
      });

    const load = this.#loads.get(id);
    const seller = load?.seller ?? (this.sellers.get(id) as Seller);
    const gaps = parseGaps(head.gaps);
    for (const change of changes) {
      for (let at = 1; at < change.length; at += 3) {
        const [field, before, after] = [change[at], change[at + 1], change[at + 2]] as [
          string,
          string,
          string,
        ];
        // A load has passed the order's bucket, is in it, or will come to it.
        const ahead = load ? FIRST_BUCKET + bucketOf(field) - load.place.part : -1;
        if (ahead === 0) load?.fields.set(field, after);
        if (ahead >= 0) continue;
        if (before) batch.addRecord(seller, gaps, field, before, -1);
        if (after) batch.addRecord(seller, gaps, field, after, 1);
      }
    }
    for (const product of head.products ?? []) batch.describe(seller, ...product);
    if (!load) {
      this.#update(seller, head, batch);
      return head.behind === 0;
    }

    for (const [part, isDone, values = []] of head.pieces ?? []) {
      for (const [field, value] of pairsOf(values)) load.fields.set(field, value);
      if (!isDone) continue;
      for (const [field, value] of load.fields) {
        if (part === REST) batch.addRest(seller, gaps, field, value);
        else batch.addRecord(seller, gaps, field, value, 1);
      }
      load.fields.clear();
    }
    [load.place, seller.bookmark, seller.behind] = [head.place as Place, head.bookmark, head.behind];
    if (load.place.part < FIRST_BUCKET + BUCKETS) return false;
    this.#loads.delete(id);
    this.damaged.delete(id);
    this.#update(this.#replace(seller, batch), head, batch);
    return true;
  }

  #update(seller: Seller, head: Head, batch: Batch): void {
    const scope = {
      currency: head.currency ?? null,
      public: head.public ? head.public === 'true' : this.context.config.PUBLIC_SELLERS,
      inMarket: head.inMarket !== 'false',
    };
    const shown = {
      name: head.name || null,
      zone: head.zone ?? head.wanted ?? null,
      sold: head.zone !== undefined,
      gaps: head.gaps ?? null,
      lack: head.filling ? 'filling' : null,
    };
    const isCurrent = head.bookmark && head.behind === 0 && head.logged;
    const place = {
      bookmark: head.bookmark ?? null,
      behind: head.behind ?? 0,
      logged: isCurrent ? Number(head.logged) : null,
    };
    const differs = (fields: object): boolean =>
      Object.entries(fields).some(([name, value]) => seller[name as keyof Seller] !== value);
    if (differs(scope)) batch.reset(seller);
    if (differs(shown)) batch.changes = true;
    if ([scope, shown, place].some(differs)) batch.sellers.add(Object.assign(seller, scope, shown, place));
  }
}
