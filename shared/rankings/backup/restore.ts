/**
 * Restoring a seller is merging: what the file says is merged with what the store has, which is usually nothing, and
 * the figures are then rebuilt from the orders. All of it can be done again, so an interrupted restore starts afresh.
 *
 * The figures of closed and sealed days, in `:rest`, cannot be merged, since nothing says which orders are in them.
 * So one side's are kept: the store's if it has any. The file's purchases on those days are then left out, unless the
 * store knows them, just as they would be refused if they were sent. Nothing of the store's is ever left out: where
 * that could happen, the seller is left alone.
 */
import type { Restoring } from '../../runtime/backup/part.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import { inZone, rewriteOrders } from '../audit/corrections.js';
import { readSound } from '../audit/recount.js';
import { BUCKET_NAMES, type Edit, type SellerAccess } from '../audit/seller.js';
import { canRebuild, isUnmigrated, rebuild } from '../audit/verify.js';
import { sellersChanged } from '../market/changes.js';
import { mergeOrders } from '../orders/order.js';
import { writeRecord } from '../orders/record.js';
import { type Gaps, parseGaps, refusalOf } from '../sellers/gaps.js';
import { changeLock } from '../sellers/hold.js';
import { noteFinished } from '../sellers/unfinished.js';

type Settings = Record<string, string | undefined>;

const FIELDS_PER_CALL = 500;

/** Compares "<number> <number>" stamps, of which either part may be missing, and then texts by their bytes. */
function isLater([stamp, text]: Pair, [otherStamp, otherText]: Pair): boolean {
  const [[time = 0, revision = 0], [otherTime = 0, otherRevision = 0]] = [stamp, otherStamp].map((each) =>
    each.split(' ').map(Number),
  ) as [number[], number[]];
  return (
    (time - otherTime ||
      revision - otherRevision ||
      Buffer.compare(Buffer.from(text), Buffer.from(otherText))) > 0
  );
}

/** A listing is a stamp alone, and a product's details are a stamp and JSON. */
const stamped = (value: string): Pair => [value.split(' ', 1)[0] as string, value];

const hasForgotten = ({ sealed, closed }: Gaps, hasRest: boolean): boolean =>
  hasRest || Boolean(sealed ?? closed);

export class SellerRestore {
  /** Whose closed and sealed days are kept. */
  #keeps: 'file' | 'store' = 'file';
  /** The store's gaps, if its days are kept. */
  #forgotten: Gaps = {};
  #zone = 'UTC';
  /** True if the store has nothing of the seller, so that nothing need be read. */
  #isNew = false;
  /** The file's times of names, which come before the names. */
  readonly #named = new Map<string, string>();
  #ordersLeftOut = 0;
  #restLeftOut = false;

  constructor(
    readonly seller: SellerAccess,
    private readonly restoring: Restoring,
  ) {}

  /** Merges the settings. The file's replace those that the store has only by default. False if it leaves the seller alone. */
  async begin(file: Settings, fileHasRest: boolean): Promise<boolean> {
    const { seller } = this;
    const { meta } = seller.keys;
    const { redis } = seller.store;
    const [own, hasRest] = await Promise.all([redis.hgetall(meta), redis.exists(seller.key('rest'))]);
    const [ownGaps, fileGaps] = [parseGaps(own.gaps), parseGaps(file.gaps)];
    // After an interruption, what the store has may have come from the file.
    const isResumed = own.restored === 'store' || own.restored === 'file';
    const ownForgot = isResumed
      ? own.restored === 'store'
      : hasRest === 1 || (!fileHasRest && hasForgotten(ownGaps, false));
    const fileForgot = hasForgotten(fileGaps, fileHasRest);
    this.#keeps = ownForgot ? 'store' : 'file';
    this.#forgotten = ownForgot ? ownGaps : {};
    this.#isNew = !this.restoring.merge && !own.open;

    // Days that cannot be recounted cannot move to another zone.
    const stated = own.wanted && (own.zone ?? own.wanted);
    const zone =
      (ownForgot ? own.zone : fileForgot && file.zone) || stated || file.zone || file.wanted || own.zone;
    this.#zone = zone ?? this.#zone;
    const obstacle =
      this.restoring.merge && !isResumed && (await this.#obstacle(own, hasRest === 1, file, fileHasRest));
    if (obstacle) {
      // An unfinished rezone stays unfinished.
      await this.#release(own.filling === 'restore', 'restoredFrom');
      this.#warn(`was left as it is: ${obstacle}`);
      return false;
    }
    const replaced = ownForgot ? file.zone : stated;
    if (replaced && replaced !== zone)
      this.#warn(`is counted in ${zone}, not ${replaced}: its closed or sealed days cannot move`);

    const closedBefore = Math.max(ownGaps.closedBefore ?? -Infinity, fileGaps.closedBefore ?? -Infinity);
    const gaps = ownForgot ? ownGaps : { ...fileGaps, ...(closedBefore > -Infinity && { closedBefore }) };
    const takesCurrency =
      file.currency && (!own.currency || (own.currencyImplied && own.currency === file.currency));
    const fields: Settings = {
      open: '1',
      restored: this.#keeps,
      zone: (own.zone ?? file.zone) && zone,
      wanted: (own.wanted ?? file.wanted) && zone,
      gaps: Object.keys(gaps).length > 0 ? JSON.stringify(gaps) : undefined,
      ...(takesCurrency && { currency: file.currency, currencyImplied: file.currencyImplied }),
    };
    await seller.edit([
      ...(takesCurrency ? [['HDEL', meta, 'currencyImplied'] as Edit] : []),
      ...Object.entries(fields).flatMap(([name, value]): Edit[] =>
        value ? [['HSET', meta, name, value]] : [],
      ),
      ...['name', 'public', 'inMarket'].flatMap((name): Edit[] =>
        file[name] ? [['HSETNX', meta, name, file[name]]] : [],
      ),
    ]);
    return true;
  }

  /** Why a merge could lose or falsify what the store has, if it could. */
  async #obstacle(
    own: Settings,
    hasRest: boolean,
    file: Settings,
    fileHasRest: boolean,
  ): Promise<string | undefined> {
    const { seller } = this;
    if (await isUnmigrated(seller.store, seller.sellerId)) return 'its migration to format 2 is unfinished';
    // The first sale fixes the zone.
    if (file.zone && file.currency && own.currency && file.currency !== own.currency)
      return `its currency is ${own.currency} in Redis, and the file's sales are in ${file.currency}`;

    const [ownGaps, fileGaps] = [parseGaps(own.gaps), parseGaps(file.gaps)];
    const { sealed = [], closed = [] } = ownGaps;
    const fileLacks = (day: number): boolean => !fileHasRest || !refusalOf(fileGaps, day, false);
    if (!hasRest && [...sealed, ...closed].some(fileLacks) && !(await canRebuild(seller)))
      return 'Redis has lost the sums of its closed or sealed days, and the file lacks them too';

    if (this.#keeps === 'store' || !file.gaps) return undefined;
    for await (const { pairs } of seller.read(BUCKET_NAMES)) {
      for (const [, record] of pairs) {
        const order = readSound(record);
        const day = order && inZone(order, this.#zone).purchase?.day;
        if (day === undefined) continue;
        const how = refusalOf(fileGaps, day, false);
        // On a day that both have sealed, the store's orders are those that were not forgotten.
        if (how === 'closed' || (how && !sealed.includes(day)))
          return `Redis has orders of ${isoDate(day)}, which is ${how} in the file, whose sums may or may not include them`;
      }
    }
  }

  /** Merges some of the file's keys: each one's name, and its fields and values in turn. */
  async add(pieces: { name: string; values: string[] }[]): Promise<void> {
    const calls: Promise<Edit[]>[] = [];
    for (const { name, values } of pieces) {
      for (let from = 0; from < values.length; from += 2 * FIELDS_PER_CALL)
        calls.push(this.#merge(name, pairsOf(values.slice(from, from + 2 * FIELDS_PER_CALL))));
    }
    await this.seller.edit((await Promise.all(calls)).flat());
  }

  async #merge(name: string, pairs: Pair[]): Promise<Edit[]> {
    const { seller } = this;
    const key = seller.key(name);
    if (name === 'unmatched') return pairs.map(([field, second]) => ['ZADD', key, 'LT', second, field]);
    if (name === 'named') {
      for (const [product, stamp] of pairs) this.#named.set(product, stamp);
      return [];
    }
    const read = async (from: string): Promise<(string | null)[]> =>
      this.#isNew
        ? []
        : seller.store.read(() => seller.store.redis.hmget(from, ...pairs.map(([field]) => field)));
    const [storedValues, stamps] = await Promise.all([
      read(key),
      name === 'names' ? read(seller.key('named')) : [],
    ]);

    return pairs.flatMap(([field, given], index): Edit[] => {
      const stored = storedValues[index] ?? undefined;
      if (name === 'names') {
        const stamp = this.#named.get(field);
        if (stored && !(stamp && isLater([stamp, given], [stamps[index] ?? '', stored]))) return [];
        return [
          ['HSET', key, field, given],
          ...(stamp ? [['HSET', seller.key('named'), field, stamp] as Edit] : []),
        ];
      }
      let value: string | undefined = given;
      if (name.startsWith('orders:')) value = this.#mergeRecords(field, given, stored);
      else if (name !== 'rest') value = !stored || isLater(stamped(given), stamped(stored)) ? given : stored;
      else if (this.#keeps === 'store')
        [value, this.#restLeftOut] = [stored, this.#restLeftOut || given !== stored];
      return value === undefined || value === stored ? [] : [['HSET', key, field, value]];
    });
  }

  #mergeRecords(field: string, given: string, stored: string | undefined): string | undefined {
    const [read, own] = [readSound(given), stored === undefined ? undefined : readSound(stored)];
    if (!read) {
      this.#warn(`has an unreadable order in the file, ${JSON.stringify(field)}, which was left out`);
      return stored;
    }
    const order = inZone(read, this.#zone);
    if (!own?.purchase && order.purchase && refusalOf(this.#forgotten, order.purchase.day, false)) {
      this.#ordersLeftOut++;
      return stored;
    }
    const merged = own ? mergeOrders(inZone(own, this.#zone), order) : order;
    return merged === read ? given : writeRecord(merged);
  }

  /** Brings the store's own orders in line, rebuilds the figures, and opens the seller to events. */
  async end(): Promise<void> {
    const { seller } = this;
    if (!this.#isNew) await rewriteOrders(seller, (stored) => inZone(stored, this.#zone));
    await rebuild(seller);
    await this.#release(true);
    if (this.#restLeftOut || this.#ordersLeftOut > 0) {
      this.#warn(
        'keeps its closed and sealed days as Redis had them, since their orders cannot be told apart. ' +
          `Left out of the file: ${this.#restLeftOut ? 'the sums of such days, and ' : ''}${this.#ordersLeftOut} of the orders dated on them`,
      );
    }
  }

  /** Unlocks the seller, and removes the restore's marks from `:meta`, with these `fields`. */
  async #release(isWhole: boolean, ...fields: string[]): Promise<void> {
    const { store, sellerId, keys, token } = this.seller;
    // The lock lapses in the same step, so that a crash cannot leave it behind.
    await this.seller.edit([
      ['HDEL', keys.meta, 'restored', ...(isWhole ? ['filling'] : []), ...fields],
      ['HSET', keys.meta, 'holdUntil', '0'],
    ]);
    await changeLock(store, sellerId, token as string, 'end');
    await store.read(() =>
      Promise.all([sellersChanged(store, [sellerId]), isWhole && noteFinished(store, [sellerId])]),
    );
  }

  #warn(message: string): void {
    this.restoring.warn(`Seller ${JSON.stringify(this.seller.sellerId)} ${message}`);
  }
}
