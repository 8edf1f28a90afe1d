import type { Condition } from './values/conditions.js';
import type { DateFormat } from './values/date-format.js';
import type { DecimalMark } from './values/numbers.js';

/** What a column can hold. Each is also the name of its flag. */
export const ROLES = ['order', 'product', 'time', 'seller', 'quantity', 'price', 'total', 'name'] as const;
export type Role = (typeof ROLES)[number];

export interface ImportOptions extends Partial<Record<Role, string>> {
  sellerId?: string;
  where?: Condition[];
  cancelWhere?: Condition[];
  sheet?: string[];
  timeZone?: string;
  dateFormat?: DateFormat;
  decimalMark?: DecimalMark;
  decimals?: number;
  encoding: string;
  revision?: number;
  dryRun?: boolean;
  wait?: boolean;
}
