import type { Edit, Stored } from './held.js';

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

/** A number, until it passes 2^53. */
export type Sum = number | bigint;

export function plus(a: Sum, b: Sum): Sum {
  const sum = Number(a) + Number(b);
  if (typeof a === 'number' && typeof b === 'number' && Number.isSafeInteger(sum)) return sum;
  // A damaged score may be no integer.
  return Number.isInteger(Number(a)) && Number.isInteger(Number(b)) ? BigInt(a) + BigInt(b) : sum;
}

export function addTo(sums: Map<string, Sum>, name: string, value: Sum): void {
  sums.set(name, plus(sums.get(name) ?? 0, value));
}

export function sumOf(sums: Map<string, Sum>): Sum {
  let total: Sum = 0;
  for (const value of sums.values()) total = plus(total, value);
  return total;
}

export const isZero = (value: Sum | string): boolean => Number(value) === 0;

export function withoutZeros<Value extends Sum | string>(sums: Map<string, Value>): Map<string, Value> {
  for (const [name, value] of sums) if (isZero(value)) sums.delete(name);
  return sums;
}

/** The differences of one seller, and the edits that would mend them. */
export class Findings {
  readonly differences: Difference[] = [];
  readonly edits: Edit[] = [];

  add(difference: Omit<Difference, 'repairable' | 'repaired'>, edit?: Edit | false): void {
    this.differences.push({ ...difference, repairable: Boolean(edit), repaired: false });
    if (edit) this.edits.push(edit);
  }

  checkType(what: string, { key, type, wrongType }: Stored, repairable = true): void {
    if (!wrongType) return;
    const difference = { what, key, member: null, found: `a ${wrongType}`, expected: `a ${type}` };
    this.add(difference, repairable && ['UNLINK', key]);
  }

  /** One member of a hash or sorted set, which should be absent if `value` is undefined. */
  checkMember(what: string, stored: Stored, member: string, value?: Sum | string, repairable = true): void {
    const { key, type, entries } = stored;
    const found = entries.get(member);
    // Redis has more than one way to write a score.
    if (type === 'zset' && Number(found) === Number(value)) return;
    const expected = value?.toString();
    if (found === expected) return;
    let edit: Edit = [type === 'zset' ? 'ZREM' : 'HDEL', key, member];
    if (expected !== undefined)
      edit = type === 'zset' ? ['ZADD', key, expected, member] : ['HSET', key, member, expected];
    this.add({ what, key, member, found: found ?? null, expected: expected ?? null }, repairable && edit);
  }

  checkMembers(what: string, stored: Stored, expected: Map<string, Sum | string>, repairable = true): void {
    for (const [member, value] of expected) this.checkMember(what, stored, member, value, repairable);
    for (const member of stored.entries.keys())
      if (!expected.has(member)) this.checkMember(what, stored, member, undefined, repairable);
  }
}
