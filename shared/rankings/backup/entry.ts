import { z } from 'zod';
import { piece, texts } from '../../runtime/backup/pieces.js';
import { BUCKETS, type SellerKeys } from '../keys.js';

/** A seller's keys by what follows `base` in ../lua/seller.lua. `days` is first, since a purge finds day boards by it. */
export const KEY_NAMES = [
  ...['days', 'units', 'revenue', 'hidden', 'hidden:revenue', 'sealed', 'unmatched', 'listing', 'names'],
  ...['dropped', 'totals', 'catalogue', 'categories'],
  ...Array.from({ length: BUCKETS }, (_, bucket) => `orders:${bucket}`),
];

/** Matches those, and the day boards. */
export const KEY_NAME = `(${KEY_NAMES.join('|')}|\\d{8}(:revenue)?)`;

export const keyNamed = ({ board, base }: SellerKeys, name: string): string =>
  name === 'units' ? board : `${base}:${name}`;

/** A seller is some entries with pieces, and then one with its meta. `step` counts them from 1. */
export const sellerEntry = z.object({
  id: z.string().min(1),
  step: z.int(),
  pieces: z.array(piece.extend({ name: z.string().regex(new RegExp(`^${KEY_NAME}$`)) })).optional(),
  meta: z.record(z.string(), z.string()).optional(),
  /** Conflict, when it was seen, conflict, ... */
  conflicts: texts.optional(),
});

export type SellerEntry = z.output<typeof sellerEntry>;
