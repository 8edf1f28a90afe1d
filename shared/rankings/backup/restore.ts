/**
 * Restoring a seller is merging: what the file says is merged with what the store has, which is usually nothing, and
 * the figures are then rebuilt from the orders. All of it can be done again, so an interrupted restore starts afresh.
 *
 * The sums of closed and sealed days, in `:rest`, cannot be merged, since nothing says which orders are in them.
 * So one side's are kept: the store's if it has any. The file's purchases on those days are then left out, unless the
 * store knows them, just as they would be refused if they were sent. Nothing of the store's is ever left out: where
 * that could happen, the seller is left alone.
 */
import type { Restoring } from '../../runtime/backup/part.js';
import { chunks } from '../../runtime/batcher.js';
import { byBytes } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import { compare } from '../audit/compare.js';
import { moveOrders, rebuild } from '../audit/rebuild.js';
import { readValidRecord } from '../audit/recount.js';
import { isUnmigrated } from '../audit/verify.js';
import { BUCKET_NAMES } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { inZone, mergeOrders } from '../orders/order.js';
import { writeRecord } from '../orders/record.js';
import type { Edit, SellerAccess } from '../sellers/access.js';
import { noteFinished } from '../sellers/directory.js';
import { type Gaps, parseGaps, refusalOf } from '../sellers/gaps.js';

const FIELDS_PER_CALL = 500;

type Meta = Record<string, string | undefined>;

/** What the store or the file has of a seller. */
interface Side {
  meta: Meta;
  gaps: Gaps;
  hasRest: boolean;
}

const lacksOrders = ({ gaps, hasRest }: Side): boolean => hasRest || Boolean(gaps.sealed ?? gaps.closed);

/** As the write scripts choose: by a stamp of "<time>[ <revision>]", and then by the bytes of the text. */
function isLater([stamp, text]: Pair, [otherStamp, otherText]: Pair): boolean {
  const [time = 0, revision = 0] = stamp.split(' ').map(Number);
  const [otherTime = 0, otherRevision = 0] = otherStamp.split(' ').map(Number);
  return (time - otherTime || revision - otherRevision || byBytes(text, otherText)) > 0;
}

/** A listing is a stamp alone, and a product's details are a stamp and JSON. */
const stamped = (value: string): Pair => [value.split(' ', 1)[0] as string, value];

export class SellerRestore {
  /** The store's gaps, if its closed and sealed days are kept and not the file's. */
  #keptGaps: Gaps | undefined;
  #zone = 'UTC';
  /** True if the store has nothing of the seller, so that nothing need be read. */
  #isNew = false;
  /** The file's stamps of names, which come before the names. */
  readonly #nameStamps = new Map<string, string>();
  #ordersLeftOut = 0;
  #restLeftOut = false;

  constructor(
    readonly seller: SellerAccess,
    private readonly restoring: Restoring,
  ) {}

  /** Decides whose sums and zone are kept, and merges the settings. False if it leaves the seller alone. */
  async begin(fileMeta: Meta, fileHasRest: boolean): Promise<boolean> {
    const { store, keys } = this.seller;
    const [meta, rest] = await Promise.all([
      store.redis.hgetall(keys.meta),
      store.redis.exists(this.seller.key('rest')),
    ]);
    const own: Side = { meta, gaps: parseGaps(meta.gaps), hasRest: rest === 1 };
    const file: Side = { meta: fileMeta, gaps: parseGaps(fileMeta.gaps), hasRest: fileHasRest };
    // After an interruption, what the store has may have come from the file, so the first run's choice stands.
    const isResumed = meta.restored === 'store' || meta.restored === 'file';
    const keepsOwn = isResumed
      ? meta.restored === 'store'
      : own.hasRest || (!file.hasRest && lacksOrders(own));
    this.#keptGaps = keepsOwn ? own.gaps : undefined;
    this.#isNew = !this.restoring.merge && !meta.open;

    // Days that cannot be recounted cannot move to another zone. Otherwise a zone that was set in the store wins.
    const setZone = meta.wanted && (meta.zone ?? meta.wanted);
    const zoneOfSums = keepsOwn ? meta.zone : lacksOrders(file) && fileMeta.zone;
    this.#zone = zoneOfSums || setZone || fileMeta.zone || fileMeta.wanted || meta.zone || 'UTC';

    const obstacle = this.restoring.merge && !isResumed && (await this.#obstacle(own, file));
    if (obstacle) {
      // An unfinished rezone stays unfinished.
      await this.#release(meta.filling === 'restore', 'restoredFrom');
      this.#warn(`was left as it is: ${obstacle}`);
      return false;
    }
    const otherZone = keepsOwn ? fileMeta.zone : setZone;
    if (otherZone && otherZone !== this.#zone)
      this.#warn(`is counted in ${this.#zone}, not ${otherZone}: its closed or sealed days cannot move`);
    await this.#mergeSettings(own, file);
    return true;
  }

  /** Why a merge could lose or falsify what the store has, if it could. */
  async #obstacle(own: Side, file: Side): Promise<string | undefined> {
    const { seller } = this;
    if (await isUnmigrated(seller.store, seller.sellerId)) return 'its migration to format 2 is unfinished';
    // A seller's first sale fixes its zone.
    const { currency, zone: fileHasSold } = file.meta;
    if (fileHasSold && currency && own.meta.currency && currency !== own.meta.currency)
      return `its currency is ${own.meta.currency} in Redis, and the file's sales are in ${currency}`;

    const { sealed = [], closed = [], closedBefore } = own.gaps;
    const days = [...sealed, ...closed, ...(closedBefore === undefined ? [] : [closedBefore - 1])];
    const fileLacksSums = days.some((day) => !file.hasRest || !refusalOf(file.gaps, day, false));
    if (!own.hasRest && fileLacksSums && !(await compare(seller)).safeToRepair)
      return 'Redis has lost the sums of its closed or sealed days, and the file lacks them too';

    if (this.#keptGaps || !file.meta.gaps) return undefined;
    for await (const { pairs } of seller.read(BUCKET_NAMES)) {
      for (const [, record] of pairs) {
        const order = readValidRecord(record);
        const day = order && inZone(order, this.#zone).purchase?.day;
        if (day === undefined) continue;
        const how = refusalOf(file.gaps, day, false);
        // On a day that both have sealed, the store's orders are those that were not forgotten.
        if (how === 'closed' || (how && !sealed.includes(day)))
          return `Redis has orders of ${isoDate(day)}, which is ${how} in the file, whose sums may or may not include them`;
      }
    }
  }

  /** The file's settings replace those that the store has only by default. */
  async #mergeSettings(own: Side, file: Side): Promise<void> {
    const closedBefore = Math.max(own.gaps.closedBefore ?? -Infinity, file.gaps.closedBefore ?? -Infinity);
    const gaps = this.#keptGaps ?? { ...file.gaps, ...(closedBefore > -Infinity && { closedBefore }) };
    const { currency, currencyImplied } = file.meta;
    const takesCurrency =
      currency && (!own.meta.currency || (own.meta.currencyImplied && own.meta.currency === currency));
    const fields: Meta = {
      open: '1',
      restored: this.#keptGaps ? 'store' : 'file',
      zone: (own.meta.zone ?? file.meta.zone) && this.#zone,
      wanted: (own.meta.wanted ?? file.meta.wanted) && this.#zone,
      gaps: Object.keys(gaps).length > 0 ? JSON.stringify(gaps) : undefined,
      ...(takesCurrency && { currency, currencyImplied }),
    };
    const key = this.seller.keys.meta;
    const edits: Edit[] = takesCurrency ? [['HDEL', key, 'currencyImplied']] : [];
    for (const [name, value] of Object.entries(fields)) if (value) edits.push(['HSET', key, name, value]);
    for (const name of ['name', 'public', 'inMarket'])
      if (file.meta[name]) edits.push(['HSETNX', key, name, file.meta[name]]);
    await this.seller.edit(edits);
  }

  /** Merges some of the file's keys: each one's name, and its fields and values in turn. */
  async add(pieces: { name: string; values: string[] }[]): Promise<void> {
    const calls = pieces.flatMap(({ name, values }) =>
      chunks(pairsOf(values), FIELDS_PER_CALL).map((pairs) => this.#merge(name, pairs)),
    );
    await this.seller.edit((await Promise.all(calls)).flat());
  }

  async #merge(name: string, pairs: Pair[]): Promise<Edit[]> {
    const key = this.seller.key(name);
    if (name === 'unmatched') return pairs.map(([field, second]) => ['ZADD', key, 'LT', second, field]);
    if (name === 'names') return this.#mergeNames(pairs);
    if (name === 'named') {
      for (const [product, stamp] of pairs) this.#nameStamps.set(product, stamp);
      return [];
    }
    const storedValues = await this.#readStored(key, pairs);
    return pairs.flatMap(([field, given], index): Edit[] => {
      const stored = storedValues[index] ?? undefined;
      const value = this.#mergeValues(name, field, given, stored);
      return value === undefined || value === stored ? [] : [['HSET', key, field, value]];
    });
  }

  async #readStored(key: string, pairs: Pair[]): Promise<(string | null)[]> {
    const { store } = this.seller;
    return this.#isNew ? [] : store.read(() => store.redis.hmget(key, ...pairs.map(([field]) => field)));
  }

  async #mergeNames(pairs: Pair[]): Promise<Edit[]> {
    const [namesKey, stampsKey] = [this.seller.key('names'), this.seller.key('named')];
    const [names, stamps] = await Promise.all([
      this.#readStored(namesKey, pairs),
      this.#readStored(stampsKey, pairs),
    ]);
    const edits: Edit[] = [];
    for (const [index, [product, name]] of pairs.entries()) {
      const [stamp, stored] = [this.#nameStamps.get(product), names[index]];
      if (stored && !(stamp && isLater([stamp, name], [stamps[index] ?? '', stored]))) continue;
      edits.push(['HSET', namesKey, product, name]);
      if (stamp) edits.push(['HSET', stampsKey, product, stamp]);
    }
    return edits;
  }

  #mergeValues(name: string, field: string, given: string, stored?: string): string | undefined {
    if (name === 'listing' || name === 'catalogue')
      return !stored || isLater(stamped(given), stamped(stored)) ? given : stored;
    if (name !== 'rest') return this.#mergeRecords(field, given, stored);
    if (!this.#keptGaps) return given;
    this.#restLeftOut ||= given !== stored;
    return stored;
  }

  #mergeRecords(field: string, given: string, stored?: string): string | undefined {
    const [inFile, own] = [readValidRecord(given), stored ? readValidRecord(stored) : undefined];
    if (!inFile) {
      this.#warn(`has an unreadable order in the file, ${JSON.stringify(field)}, which was left out`);
      return stored;
    }
    const order = inZone(inFile, this.#zone);
    if (
      this.#keptGaps &&
      !own?.purchase &&
      order.purchase &&
      refusalOf(this.#keptGaps, order.purchase.day, false)
    ) {
      this.#ordersLeftOut++;
      return stored;
    }
    const merged = own ? mergeOrders(inZone(own, this.#zone), order) : order;
    return merged === inFile ? given : writeRecord(merged);
  }

  /** Moves the store's own orders to the chosen zone, rebuilds the figures, and opens the seller to events. */
  async end(): Promise<void> {
    if (!this.#isNew) await moveOrders(this.seller, this.#zone);
    await rebuild(this.seller);
    await this.#release(true);
    if (!this.#restLeftOut && this.#ordersLeftOut === 0) return;
    this.#warn(
      'keeps its closed and sealed days as Redis had them, since their orders cannot be told apart. ' +
        `Left out of the file: ${this.#restLeftOut ? 'the sums of such days, and ' : ''}${this.#ordersLeftOut} of the orders dated on them`,
    );
  }

  /** Unlocks the seller, and removes the restore's fields from `:meta`, along with these `fields`. */
  async #release(isWhole: boolean, ...fields: string[]): Promise<void> {
    const { store, sellerId, keys } = this.seller;
    // The lock lapses in the same step, so that a crash cannot leave it behind.
    await this.seller.edit([
      ['HDEL', keys.meta, 'restored', ...(isWhole ? ['filling'] : []), ...fields],
      ['HSET', keys.meta, 'holdUntil', '0'],
    ]);
    await this.seller.lock('end');
    await store.read(() =>
      Promise.all([sellersChanged(store, [sellerId]), isWhole && noteFinished(store, [sellerId])]),
    );
  }

  #warn(message: string): void {
    this.restoring.warn(`Seller ${JSON.stringify(this.seller.sellerId)} ${message}`);
  }
}
