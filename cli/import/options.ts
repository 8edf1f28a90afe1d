import type { Condition } from './values/conditions.js';
import type { DateFormat } from './values/date-format.js';
import type { DecimalMark } from './values/numbers.js';

/** What a single column can hold. Each is also the name of its flag. */
export const ROLES = ['order', 'time', 'seller', 'quantity', 'price', 'total', 'name', 'parent'] as const;
export type Role = (typeof ROLES)[number];

export interface ImportOptions extends Partial<Record<Role, string>> {
  /** A row's product is in the first of these columns that is not blank. */
  product?: string[];
  category?: string[];
  categorySeparator?: string;
  sellerId?: string;
  where?: Condition[];
  cancelWhere?: Condition[];
  creditWhere?: Condition[];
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
