/**
 * Compares a seller's keys with a recount of its orders. Each piece of a key is judged as soon as it is read, when
 * the recount has heard of exactly the changes that came before it. So a seller can go on selling meanwhile.
 */

import { DAY_MS } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { readEntry } from '../catalogue/entry.js';
import { bucketOf, dayKey } from '../keys.js';
import { FIGURES } from '../orders/order.js';
import { convertValue } from '../orders/record.js';
import { isClosed, parseGaps } from '../sellers/gaps.js';
import { boardName, dayNamed, Recount, readSound, type Sum, Sums } from './recount.js';
import { BUCKET_NAMES, type Edit, type Piece, type SellerAccess } from './seller.js';

/** A leaderboard that neither the index nor an order leads to is looked for this many days around them, and today. */
const STRAY_REACH = 31;

/** The keys that no recount can give, other than the orders, and how a difference names them. */
const SOURCES: Record<string, string> = {
  rest: 'the figures of closed and sealed days',
  listing: 'delistings',
  catalogue: 'the catalogue',
  names: 'names',
  named: 'the times of names',
};

/** Something stored that is not what a recount gives. */
export interface Difference {
  /** In words, such as `units of 2026-12-25`. */
  what: string;
  key: string;
  /** The product, field or order within the key; null if the whole key is meant. */
  member: string | null;
  /** Null for nothing. */
  found: string | null;
  expected: string | null;
  /** Whether a repair can tell the right value. */
  repairable: boolean;
  repaired: boolean;
}

export type Finding = Omit<Difference, 'repairable' | 'repaired'> & { fix?: Edit | undefined };

interface Place {
  name: string;
  what: string;
  type: 'hash' | 'zset';
}

/** A key that follows from the others. */
interface Derived extends Place {
  sums: Sums;
  /** The value that a member should have, or undefined for none. By default its sum, unless that is 0. */
  expect?(member: string, sum: Sum | undefined, found: string | undefined): Sum | string | undefined;
}

const unlessZero = (sum: Sum | undefined): Sum | undefined => sum || undefined;

export class Comparison {
  recount = new Recount({});
  /** False if `:rest` seems lost or an order is misplaced, when a repair would take their sales away. */
  trusted = true;
  readonly #stored: Record<string, Map<string, string>> = {};
  #findings: Finding[] = [];
  #bucket = { number: 0, met: new Set<string>() };

  constructor(private readonly seller: SellerAccess) {
    seller.onChange = (entry) =>
      this.recount.follow(
        entry,
        (bucket, field) => bucket < this.#bucket.number || this.#bucket.met.has(field),
      );
  }

  /** Gives the differences in batches. A holder of the lock may fix each batch before it takes the next. */
  async *run(): AsyncGenerator<Finding[]> {
    await this.#load(['meta']);
    this.recount = new Recount(parseGaps(this.#get('meta').get('gaps')));
    await this.#load([...Object.keys(SOURCES), 'totals', 'days']);
    for (const [field, value] of this.#get('rest'))
      if (!this.recount.addRest(field, value)) this.#differ(this.#source('rest'), field, value, undefined);
    this.trusted &&= this.#findings.every(({ key }) => key !== this.seller.key('rest'));
    yield* this.#compareProducts();
    await this.#countOrders();
    this.#checkSettings();
    const now = await this.seller.store.now();
    yield* this.#compare([...this.#lists(now), ...this.#leaderboards(now)], true);
    yield this.#findings;
  }

  #get(name: string): Map<string, string> {
    return this.#stored[name] ?? new Map();
  }

  #source(name: string): Place {
    return { name, what: SOURCES[name] ?? 'orders', type: 'hash' };
  }

  async #load(names: string[]): Promise<void> {
    for await (const piece of this.seller.read(names)) {
      if (piece.name in SOURCES && !this.#hasType(this.#source(piece.name), piece)) continue;
      this.#stored[piece.name] = this.#get(piece.name);
      for (const [member, value] of piece.pairs) this.#get(piece.name).set(member, value);
    }
  }

  async #countOrders(): Promise<void> {
    for await (const piece of this.seller.read(BUCKET_NAMES)) {
      const [place, { number, met }] = [this.#source(piece.name), this.#bucket];
      for (const [field, record] of this.#hasType(place, piece) ? piece.pairs : []) {
        met.add(field);
        if (bucketOf(field) === number && this.recount.addRecord(field, record)) {
          const converted = convertValue(record);
          if (converted !== record)
            this.#differ({ ...place, what: 'an order in format 1' }, field, record, converted);
        } else if (readSound(record)) {
          const key = this.seller.key(piece.name);
          this.#findings.push({
            what: 'a misplaced order',
            key,
            member: field,
            found: record,
            expected: null,
          });
          this.trusted = false;
        } else this.#differ({ ...place, what: 'an unreadable order' }, field, record, undefined);
      }
      if (piece.members) this.#bucket = { number: number + 1, met: new Set() };
      // The leaderboards take about as long again.
      this.seller.options.onProgress?.(this.#bucket.number / BUCKET_NAMES.length / 2);
    }
  }

  #isDelisted(product: string): boolean {
    return Math.abs(Number(this.#get('listing').get(product))) % 2 === 1;
  }

  /** These counts are judged only if no product has changed so far, which is why they come before the orders. */
  #compareProducts(): AsyncGenerator<Finding[]> {
    const [categories, settings] = [new Sums(), new Sums()];
    for (const [product, value] of this.#get('catalogue')) {
      try {
        for (const category of readEntry(value).categories ?? []) categories.add(category, 1);
      } catch {
        this.#differ(
          { ...this.#source('catalogue'), what: 'an unreadable catalogue entry' },
          product,
          value,
          undefined,
        );
      }
    }
    settings.add(
      'delisted',
      [...this.#get('listing').keys()].filter((product) => this.#isDelisted(product)).length,
    );
    const count = (sum: Sum | undefined, found: string | undefined): Sum | string | undefined =>
      this.recount.changedProducts.size > 0 || (found === '0' && !sum) ? found : unlessZero(sum);
    return this.#compare([
      {
        name: 'categories',
        what: 'categories',
        type: 'hash',
        sums: categories,
        expect: (_, sum, found) => count(sum, found),
      },
      {
        name: 'meta',
        what: 'the number of delisted products',
        type: 'hash',
        sums: settings,
        expect: (field, sum, found) => (field === 'delisted' ? count(sum, found) : found),
      },
    ]);
  }

  #checkSettings(): void {
    const [meta, { gaps }, sums] = [this.#get('meta'), this.recount, this.recount.of('totals')];
    const report = (what: string, member: string, expected: string | null): unknown =>
      this.#findings.push({
        what,
        key: this.seller.keys.meta,
        member,
        found: meta.get(member) ?? null,
        expected,
      });
    if (meta.has('filling')) report('an unfinished rezone or restore: run it again', 'filling', null);
    // A first sale may have fixed the zone since it was read.
    if (!meta.has('zone') && sums.size > 0 && sums.changed.size === 0)
      report('the time zone', 'zone', 'a zone: set it with rezone');

    if (this.#get('rest').size > 0) return;
    const forgotten = (gaps.sealed ?? []).map(dayKey);
    if (gaps.closed || gaps.closedBefore !== undefined) forgotten.push('dropped');
    const fields = forgotten.flatMap((day) => FIGURES.map((figure) => `${day}:${figure}`));
    this.trusted &&= fields.every((field) => {
      const found = Number(this.#get('totals').get(field) ?? 0);
      return found === Number(sums.get(field) ?? 0) || (field.startsWith('dropped') && found === 0);
    });
  }

  /** Retention drops a closed day's keys when it comes to it. A rebuild drops them at once. */
  #mayLinger(day: number | undefined): boolean {
    return day !== undefined && isClosed(this.recount.gaps, day) && !this.#get('meta').has('filling');
  }

  #lists(now: number): Derived[] {
    const { recount } = this;
    const totals = recount.of('totals');
    for (const [field, value] of this.#get('totals')) {
      const [day = '', name] = field.split(':');
      if (!this.#mayLinger(dayNamed(day)) || !/^-?\d+$/.test(value)) continue;
      totals.add(field, BigInt(value));
      totals.add(`dropped:${name}`, -BigInt(value));
    }
    return [
      {
        name: 'totals',
        what: 'totals',
        type: 'hash',
        sums: totals,
        expect: (_, sum, found) => unlessZero(sum) ?? (found === '0' ? found : undefined),
      },
      {
        name: 'days',
        what: 'the index of days',
        type: 'zset',
        sums: recount.of('days'),
        // It may list a day whose orders have all moved away.
        expect: (day, orders, found) =>
          (found ? dayNamed(day) !== undefined : orders && !this.#mayLinger(dayNamed(day))) ? day : undefined,
      },
      {
        name: 'unmatched',
        what: 'orders with no purchase',
        type: 'zset',
        sums: recount.of('unmatched'),
        expect: (_, waits, found) => (waits ? (found ?? Math.floor(now / 1000)) : undefined),
      },
    ];
  }

  *#leaderboards(now: number): Generator<Derived> {
    const { recount } = this;
    const known = [...this.#get('days').keys(), ...recount.of('days').keys()].map(dayNamed);
    const days = new Set<number>();
    for (const day of new Set([...known, Math.floor(now / DAY_MS)])) {
      if (day === undefined) continue;
      for (let near = day - STRAY_REACH; near <= day + STRAY_REACH; near++)
        if (!this.#mayLinger(near)) days.add(near);
    }
    for (const figure of FIGURES) {
      for (const day of days) {
        const name = boardName(day, figure);
        yield { name, what: `${figure} of ${isoDate(day)}`, type: 'zset', sums: recount.of(name) };
      }
      for (const hidden of [false, true]) {
        yield {
          name: hidden ? { units: 'hidden', revenue: 'hidden:revenue' }[figure] : figure,
          what: `all-time ${figure}${hidden ? ' of delisted products' : ''}`,
          type: 'zset',
          sums: recount.of(figure),
          expect: (product, sum, found) => {
            // It may have moved between the two leaderboards.
            if (recount.changedProducts.has(product)) return found;
            if (this.#isDelisted(product) !== hidden) return undefined;
            // Revenue lists every product, and a zero is all that is left of one that was edited away.
            return figure === 'units' ? unlessZero(sum) : (sum ?? (found === '0' ? found : undefined));
          },
        };
      }
    }
  }

  async *#compare(keys: Derived[], showsProgress = false): AsyncGenerator<Finding[]> {
    let done = 0;
    for await (const piece of this.seller.read(keys.map(({ name }) => name))) {
      const key = keys[done] as Derived;
      const { sums, expect = (_, sum) => unlessZero(sum) } = key;
      const hasType = this.#hasType(key, piece);
      const judge = (member: string, found?: string): void =>
        this.#differ(key, member, found, expect(member, sums.get(member), found));
      for (const [member, found] of hasType ? piece.pairs : []) judge(member, found);
      if (piece.members) {
        // A scan may miss a member that came while it ran.
        for (const member of sums.keys())
          if (!(hasType && piece.members.has(member)) && !sums.changed.has(member)) judge(member);
        done++;
        if (showsProgress) this.seller.options.onProgress?.((1 + done / keys.length) / 2);
      }
      if (this.#findings.length >= 1000) yield this.#findings.splice(0);
    }
  }

  #hasType({ name, what, type }: Place, piece: Piece): boolean {
    if (piece.type === type || piece.type === 'none') return true;
    const key = this.seller.key(name);
    if (piece.members)
      this.#findings.push({
        what,
        key,
        member: null,
        found: `a ${piece.type}`,
        expected: `a ${type}`,
        fix: ['UNLINK', key],
      });
    return false;
  }

  #differ(
    { name, what, type }: Place,
    member: string,
    found: string | undefined,
    value: Sum | string | undefined,
  ): void {
    // Redis has more than one way to write a score.
    if (type === 'zset' && Number(found) === Number(value)) return;
    const [key, expected] = [this.seller.key(name), value?.toString()];
    if (found === expected) return;
    let fix: Edit = [type === 'zset' ? 'ZREM' : 'HDEL', key, member];
    if (expected !== undefined)
      fix = type === 'zset' ? ['ZADD', key, expected, member] : ['HSET', key, member, expected];
    this.#findings.push({ what, key, member, found: found ?? null, expected: expected ?? null, fix });
  }
}
