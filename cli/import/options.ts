import type { Condition } from './values/cells.js';
import type { DateFormat } from './values/dates.js';
import type { DecimalMark } from './values/numbers.js';

/** The flags that name columns. */
// biome-ignore format: a list of words
export const COLUMN_FLAGS = [
  'order', 'product', 'time', 'seller', 'quantity', 'returned', 'price', 'total',
  'name', 'parent', 'category', 'currencyColumn',
] as const;
export const CONDITION_FLAGS = ['where', 'cancelWhere', 'creditWhere'] as const;
export type ColumnFlag = (typeof COLUMN_FLAGS)[number];
export type ConditionFlag = (typeof CONDITION_FLAGS)[number];

/** `cancelWhere` is `--cancel-where`. */
export const flagName = (key: string): string => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

export interface ImportOptions
  extends Partial<Record<ColumnFlag, string | string[] | false> & Record<ConditionFlag, Condition[]>> {
  /** The command's arguments as they were typed. */
  typed: string[];
  attribute?: [key: string, column: string][];
  categorySeparator?: string;
  sellerId?: string;
  orderNumbers?: 'daily' | 'unique';
  byWeight?: boolean;
  sheet?: string[];
  timeZone?: string;
  dateFormat?: DateFormat;
  decimalMark?: DecimalMark;
  currency?: string;
  decimals?: number;
  encoding: string;
  quotes?: boolean;
  revision?: number;
  dryRun?: boolean;
  check?: boolean;
  wait?: boolean;
}
