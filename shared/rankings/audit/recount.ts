import { DAY_MS } from '../../runtime/events/fields.js';
import { dayKey, isCredit, isDay, readRest } from '../keys.js';
import { type Figure, hasSales, netFigures, type Order } from '../orders/order.js';
import { readRecord, upgradeRecord } from '../orders/record.js';
import { type Gaps, isClosed } from '../sellers/gaps.js';

/** A number, until it passes 2^53. */
export type Sum = number | bigint;

/** What one key should hold, by member. */
class Sums extends Map<string, Sum> {
  /** The members that events have changed during the recount. */
  readonly changed = new Set<string>();

  add(member: string, value: Sum): void {
    const before = this.get(member) ?? 0;
    const sum = typeof before === 'number' && typeof value === 'number' ? before + value : Number.NaN;
    this.set(member, Number.isSafeInteger(sum) ? sum : BigInt(before) + BigInt(value));
  }
}

export const leaderboardName = (day: number, figure: Figure): string =>
  figure === 'units' ? dayKey(day) : `${dayKey(day)}:${figure}`;

const isCount = (value: number): boolean => value >= 0 && value < Infinity;

/** Undefined for what the write script cannot have stored, in this format or in format 1. */
export function readValidRecord(stored: string): Order | undefined {
  const record = upgradeRecord(stored);
  if (!/^(-?\w+,[^;|]*;|\|)/.test(record)) return undefined;
  try {
    const order = readRecord(record);
    const { purchase, refunds } = order;
    const hasCounts = [purchase, ...refunds].every(
      (part) => !part || part.lines.every((line) => isCount(line.quantity + line.amount + line.unpriced)),
    );
    const hasDates = !purchase || (isDay(purchase.day) && isDay(purchase.occurredAt / DAY_MS));
    return hasCounts && hasDates ? order : undefined;
  } catch {
    return undefined;
  }
}

/** What a seller's records and `:rest` add up to. It stays current with the changes that it is told of. */
export class Recount {
  /** Orders and credits. */
  records = 0;
  /** The products whose name, details or listing have changed during the recount. */
  readonly changedProducts = new Set<string>();
  readonly #keys = new Map<string, Sums>();
  readonly #changedOrders = new Set<string>();
  #following = false;

  /** Sums by day and product take most of the memory, so a caller that needs few can name their days in `onlyDays`. */
  constructor(
    readonly gaps: Gaps,
    private readonly onlyDays?: Set<number>,
  ) {}

  /** By the key's name. `units` and `revenue` are all time, with the delisted products. */
  of(name: string): Sums {
    let sums = this.#keys.get(name);
    if (!sums) {
      sums = new Sums();
      this.#keys.set(name, sums);
    }
    return sums;
  }

  /** Counts a record that was read from a bucket. False if it is unreadable. */
  addRecord(field: string, record: string): boolean {
    return this.#changedOrders.has(field) || this.#count(field, record, 1);
  }

  /** Counts a field of `:rest`. False if it is unreadable. */
  addRest(field: string, value: string): boolean {
    const rest = readRest(field, value);
    if (!rest) return false;
    const { day, figure, productId } = rest;
    if (day !== undefined) this.#add('days', dayKey(day), 1);
    this.#addFigure(day, figure, productId, BigInt(value));
    if (figure === 'units') this.#add('revenue', productId, 0);
    return true;
  }

  /**
   * Takes an entry of ../lua/changes.lua. A changed order is counted from its changes alone, and its old record is
   * taken off only if that has been counted: `wasRead` says whether the scan of the buckets has met it.
   */
  follow([kind, ...values]: string[], wasRead: (field: string) => boolean): void {
    if (kind === 'products') for (const product of values) this.changedProducts.add(product);
    if (kind !== 'orders') return;
    this.#following = true;
    for (let at = 0; at < values.length; at += 3) {
      const [field = '', before = '', after = ''] = values.slice(at, at + 3);
      if (this.#changedOrders.has(field) || wasRead(field)) this.#count(field, before, -1);
      this.#count(field, after, 1);
      this.#changedOrders.add(field);
    }
    this.#following = false;
  }

  #count(field: string, record: string, times: 1 | -1): boolean {
    const order = readValidRecord(record);
    if (!order) return false;
    this.records += times;
    if (!order.purchase) {
      this.#add('unmatched', field, times);
      return true;
    }
    const [{ day }, figures] = [order.purchase, netFigures(order)];
    const sign = isCredit(field) ? -times : times;
    this.#add('days', dayKey(day), times);
    if (!isCredit(field) && hasSales(figures)) this.#addFigure(day, 'orders', '', times);
    for (const { productId, units, revenue } of figures) {
      this.#addFigure(day, 'units', productId, sign * units);
      this.#addFigure(day, 'revenue', productId, sign * revenue);
    }
    return true;
  }

  /** With no `day`, it is one of those that are closed. */
  #addFigure(day: number | undefined, figure: Figure | 'orders', product: string, value: Sum): void {
    const isOpen = day !== undefined && !isClosed(this.gaps, day);
    this.#add('totals', `${isOpen ? dayKey(day) : 'dropped'}:${figure}`, value);
    if (figure === 'orders') return;
    this.#add(figure, product, value);
    if (isOpen && (this.onlyDays?.has(day) ?? true)) this.#add(leaderboardName(day, figure), product, value);
  }

  #add(name: string, member: string, value: Sum): void {
    const sums = this.of(name);
    sums.add(member, value);
    if (this.#following) sums.changed.add(member);
  }
}
