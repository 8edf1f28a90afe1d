/**
 * Compares a seller's keys with a recount of its orders. Each piece of a key is judged as soon as it is read, when
 * the recount has heard of exactly the changes that came before it. So a seller can go on selling meanwhile.
 */
import { DAY_MS } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { BUCKET_NAMES, bucketOf, dayKey, dayNamed, keyType, readDayKey } from '../keys.js';
import { FIGURES } from '../orders/order.js';
import { upgradeRecord } from '../orders/record.js';
import { isDelisted, readDetails } from '../products.js';
import type { Edit, Piece, SellerAccess } from '../sellers/access.js';
import { type Gaps, isClosed, parseGaps } from '../sellers/gaps.js';
import { leaderboardName, Recount, readValidRecord, type Sum } from './recount.js';

/** Leaderboards that should not exist are looked for this many days around today, and around each day with sales. */
const STRAY_DAYS = 31;
const FIXES_AT_ONCE = 1000;

const ALL_TIME = { units: ['units', 'hidden'], revenue: ['revenue', 'hidden:revenue'] };

/** What a difference calls each key. */
const DESCRIPTIONS: Record<string, string> = {
  orders: 'orders',
  rest: 'the figures of closed and sealed days',
  listing: 'delistings',
  catalogue: 'the catalogue',
  names: 'names',
  named: 'the times of names',
  meta: 'the number of delisted products',
  categories: 'categories',
  totals: 'totals',
  days: 'the index of days',
  unmatched: 'orders with no purchase',
  units: 'all-time units',
  revenue: 'all-time revenue',
  hidden: 'all-time units of delisted products',
  'hidden:revenue': 'all-time revenue of delisted products',
};

function describe(name: string): string {
  const [first = '', figure = 'units'] = name.split(':');
  return DESCRIPTIONS[name] ?? DESCRIPTIONS[first] ?? `${figure} of ${isoDate(readDayKey(first))}`;
}

/** Something stored that is not what a recount gives. */
export interface Finding {
  /** In words, such as `units of 2026-12-25`. */
  what: string;
  key: string;
  /** The product, field or order within the key; null if the whole key is meant. */
  member: string | null;
  /** Null for nothing. */
  found: string | null;
  expected: string | null;
  /** The command that puts it right, if the right value is known. */
  fix?: Edit | undefined;
  repaired?: boolean;
}

export interface Compared {
  /** Orders and credits. */
  orders: number;
  gaps: Gaps;
  findings: Finding[];
  /** False if `:rest` seems lost or an order is misplaced, when a repair would take their sales away. */
  safeToRepair: boolean;
}

type Checker = (member: string, found: string | undefined, value?: Sum | string) => void;

export const compare = (seller: SellerAccess): Promise<Compared> => new Comparison(seller).run();

export class Comparison {
  #recount = new Recount({});
  #safeToRepair = true;
  #now = 0;
  readonly #findings: Finding[] = [];
  /** The keys that are read whole at the start. */
  readonly #loaded: Record<string, Map<string, string>> = {};
  /** How far the scan of the orders has come. */
  #bucket = { number: 0, fields: new Set<string>() };

  /** With `fix`, the findings go to it in batches and are not kept, as a rebuild can have millions. */
  constructor(
    private readonly seller: SellerAccess,
    private readonly fix?: (findings: Finding[]) => Promise<void>,
  ) {
    const wasRead = (field: string): boolean =>
      bucketOf(field) < this.#bucket.number || this.#bucket.fields.has(field);
    seller.onChange = (entry) => this.#recount.follow(entry, wasRead);
  }

  async run(): Promise<Compared> {
    await this.#load(['meta']);
    this.#recount = new Recount(parseGaps(this.#stored('meta').get('gaps')));
    await this.#load(['rest', 'listing', 'catalogue', 'names', 'named', 'totals', 'days']);
    this.#countRest();
    // These counts can be judged only while no product has changed, so they come before the long scan of the orders.
    this.#countProducts();
    await this.#compare(['categories', 'meta']);
    await this.#countOrders();
    this.#checkSettings();
    this.#countUnfinishedClosing();
    this.#now = await this.seller.store.now();
    await this.#compare(
      ['totals', 'days', 'unmatched', ...this.#leaderboardNames()],
      this.seller.options.onProgress,
    );

    await this.fix?.(this.#findings.splice(0));
    if (!this.#safeToRepair) for (const finding of this.#findings) finding.fix = undefined;
    const { records: orders, gaps } = this.#recount;
    return { orders, gaps, findings: this.#findings, safeToRepair: this.#safeToRepair };
  }

  #stored(name: string): Map<string, string> {
    this.#loaded[name] ??= new Map();
    return this.#loaded[name];
  }

  async #load(names: string[]): Promise<void> {
    for await (const piece of this.seller.read(names)) {
      // These two are compared later, which checks their types.
      if (piece.name !== 'totals' && piece.name !== 'days' && !this.#checkType(piece)) continue;
      for (const [member, value] of piece.pairs) this.#stored(piece.name).set(member, value);
    }
  }

  #countRest(): void {
    for (const [field, value] of this.#stored('rest'))
      if (!this.#recount.addRest(field, value)) this.#checkerFor('rest')(field, value);
    this.#safeToRepair &&= this.#findings.every(({ key }) => key !== this.seller.key('rest'));
  }

  #countProducts(): void {
    for (const [product, value] of this.#stored('catalogue')) {
      try {
        for (const id of readDetails(value).categories ?? []) this.#recount.of('categories').add(id, 1);
      } catch {
        this.#checkerFor('catalogue', 'an unreadable catalogue entry')(product, value);
      }
    }
    for (const listing of this.#stored('listing').values())
      if (isDelisted(listing)) this.#recount.of('meta').add('delisted', 1);
  }

  async #countOrders(): Promise<void> {
    for await (const piece of this.seller.read(BUCKET_NAMES)) {
      const judgeFormat = this.#checkerFor(piece.name, 'an order in format 1');
      const { number, fields } = this.#bucket;
      for (const [field, record] of this.#checkType(piece) ? piece.pairs : []) {
        fields.add(field);
        if (bucketOf(field) === number && this.#recount.addRecord(field, record)) {
          judgeFormat(field, record, upgradeRecord(record));
        } else if (readValidRecord(record)) {
          this.#reportUnfixable('a misplaced order', piece.name, field, record);
          this.#safeToRepair = false;
        } else this.#checkerFor(piece.name, 'an unreadable order')(field, record);
      }
      if (piece.members) this.#bucket = { number: number + 1, fields: new Set() };
      // The leaderboards take about as long again.
      this.seller.options.onProgress?.(this.#bucket.number / BUCKET_NAMES.length / 2);
    }
  }

  #checkSettings(): void {
    const [meta, { gaps }, totals] = [this.#stored('meta'), this.#recount, this.#recount.of('totals')];
    const filling = meta.get('filling');
    if (filling)
      this.#reportUnfixable('an unfinished rezone or restore: run it again', 'meta', 'filling', filling);
    // A first sale may have fixed the zone since it was read.
    if (!meta.has('zone') && totals.size > 0 && totals.changed.size === 0)
      this.#reportUnfixable('the time zone', 'meta', 'zone', undefined, 'a zone: set it with rezone');

    // An empty `:rest` has been lost if the totals of a sealed or closed day have more than its orders explain.
    if (this.#stored('rest').size > 0) return;
    const days = (gaps.sealed ?? []).map(dayKey);
    if (gaps.closed || gaps.closedBefore !== undefined) days.push('dropped');
    for (const field of days.flatMap((day) => FIGURES.map((figure) => `${day}:${figure}`))) {
      const found = Number(this.#stored('totals').get(field) ?? 0);
      this.#safeToRepair &&=
        found === Number(totals.get(field) ?? 0) || (field.startsWith('dropped') && found === 0);
    }
  }

  /** A closed day may keep its keys until retention comes to it. Only a rezone or restore drops them at once. */
  #isClosing(day: number | undefined): boolean {
    return day !== undefined && isClosed(this.#recount.gaps, day) && !this.#stored('meta').has('filling');
  }

  /** The totals that such a day still has are not yet part of "dropped". */
  #countUnfinishedClosing(): void {
    for (const [field, value] of this.#stored('totals')) {
      const [day = '', figure] = field.split(':');
      if (!this.#isClosing(dayNamed(day)) || !/^-?\d+$/.test(value)) continue;
      this.#recount.of('totals').add(field, BigInt(value));
      this.#recount.of('totals').add(`dropped:${figure}`, -BigInt(value));
    }
  }

  #leaderboardNames(): string[] {
    const known = [...this.#stored('days').keys(), ...this.#recount.of('days').keys()].map(dayNamed);
    const days = new Set<number>();
    for (const day of new Set([...known, Math.floor(this.#now / DAY_MS)])) {
      if (day === undefined) continue;
      for (let near = day - STRAY_DAYS; near <= day + STRAY_DAYS; near++)
        if (!this.#isClosing(near)) days.add(near);
    }
    return FIGURES.flatMap((figure) => [
      ...[...days].map((day) => leaderboardName(day, figure)),
      ...ALL_TIME[figure],
    ]);
  }

  /** Reads keys that follow from the orders and products, and judges the members that they have or lack. */
  async #compare(names: string[], onProgress?: (share: number) => void): Promise<void> {
    let done = 0;
    for await (const piece of this.seller.read(names)) {
      const { name, members } = piece;
      const sums = this.#recount.of(FIGURES.find((figure) => ALL_TIME[figure].includes(name)) ?? name);
      const [hasType, judge] = [this.#checkType(piece), this.#checkerFor(name)];
      const check = (member: string, found?: string): void =>
        judge(member, found, this.#expected(name, member, sums.get(member), found));
      for (const [member, found] of hasType ? piece.pairs : []) check(member, found);
      if (members) {
        // A scan may miss a member that came while it ran.
        for (const member of sums.keys())
          if (!(hasType && members.has(member)) && !sums.changed.has(member)) check(member);
        onProgress?.((1 + ++done / names.length) / 2);
      }
      if (this.#findings.length >= FIXES_AT_ONCE) await this.fix?.(this.#findings.splice(0));
    }
  }

  /** The value that a member should have, or undefined for none. It is `found` where any value is acceptable. */
  #expected(name: string, member: string, sum: Sum | undefined, found?: string): Sum | string | undefined {
    const storedZero = found === '0' ? found : undefined;
    const { changedProducts } = this.#recount;
    switch (name) {
      case 'meta':
      case 'categories':
        if (name === 'meta' && member !== 'delisted') return found;
        return changedProducts.size > 0 ? found : sum || storedZero;
      case 'totals':
        return sum || storedZero;
      case 'days':
        // It may list a day whose orders have all moved away.
        if (found) return dayNamed(member) === undefined ? undefined : member;
        return sum && !this.#isClosing(dayNamed(member)) ? member : undefined;
      case 'unmatched':
        return sum ? (found ?? Math.floor(this.#now / 1000)) : undefined;
      case 'units':
      case 'hidden':
      case 'revenue':
      case 'hidden:revenue':
        // A product that changed meanwhile may have moved between the listed and the hidden leaderboard.
        if (changedProducts.has(member)) return found;
        if (isDelisted(this.#stored('listing').get(member)) !== name.startsWith('hidden')) return undefined;
        // Revenue lists every product, and a zero is all that is left of one that was edited away.
        return name.endsWith('revenue') ? (sum ?? storedZero) : sum || undefined;
      default:
        return sum || undefined;
    }
  }

  /** False for a key of the wrong type, which is reported once. */
  #checkType({ name, type, members }: Piece): boolean {
    if (type === keyType(name) || type === 'none') return true;
    const [key, found, expected] = [this.seller.key(name), `a ${type}`, `a ${keyType(name)}`];
    if (members)
      this.#findings.push({ what: describe(name), key, member: null, found, expected, fix: ['UNLINK', key] });
    return false;
  }

  /** Gives a function that reports a member of the key if it lacks the given value, with the command to set that. */
  #checkerFor(name: string, what = describe(name)): Checker {
    const [key, isZset] = [this.seller.key(name), keyType(name) === 'zset'];
    return (member, found, value) => {
      // Redis has more than one way to write a score.
      if (isZset && Number(found) === Number(value)) return;
      const expected = value?.toString();
      if (found === expected) return;
      let fix: Edit = [isZset ? 'ZREM' : 'HDEL', key, member];
      if (expected !== undefined)
        fix = isZset ? ['ZADD', key, expected, member] : ['HSET', key, member, expected];
      this.#findings.push({ what, key, member, found: found ?? null, expected: expected ?? null, fix });
    };
  }

  #reportUnfixable(what: string, name: string, member: string, found?: string, expected?: string): void {
    const key = this.seller.key(name);
    this.#findings.push({ what, key, member, found: found ?? null, expected: expected ?? null });
  }
}
