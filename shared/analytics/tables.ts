/**
 * The tables of the DuckDB file.
 *
 * `lines` is only appended to, except when a seller leaves: a changed order adds its old net lines negated, and then its
 * new ones. Each version of an order takes the next `position`, so sums catch up by adding the lines after their own.
 * A change that lines cannot express, such as a product moving to another category, is a `reset` of its seller: it
 * takes a position too, and sums that are older add that seller up again.
 */

/** Change it with the tables. A file of another name is deleted, and loaded again. */
export const FILE_SUFFIX = '.v2.duckdb';

/** The one row of `state`. */
export interface State {
  /** The last position that was given out. */
  position: number;
  /** The last product number that was given out. */
  products: number;
  /** The position of the latest reset of any seller. */
  lastReset: number;
  /** A purged seller's rows may still be in the file's free blocks. */
  hasPurged: boolean;
}

/** A row of `sellers`. */
export interface Seller {
  /** Other tables refer to the seller by this number. It gets a new one each time that it is loaded. */
  n: number;
  id: string;
  name: string | null;
  currency: string | null;
  zone: string | null;
  /** The days that lack orders, as JSON; see ../rankings/sellers/gaps.ts. */
  gaps: string | null;
  /** Why its lines may be missing or out of date. */
  problem: 'filling' | 'damaged' | null;
  /** The last bookmark that a read appended to its list of changes; see lua/read-changes.lua. */
  bookmark: string | null;
  /** How many places before the bookmark the last element that was read stands. 0 if all has been read. */
  behind: number;
  sold: boolean;
  public: boolean;
  inMarket: boolean;
  orders: number;
  /** The position of its latest reset. */
  reset: number;
  /** The place in its log of sales that its lines equal, if that is known. A cached ranking catches up from there. */
  logged: number | null;
}

export const [NUMBER, TEXT, FLAG] = ['BIGINT', 'VARCHAR', 'BOOLEAN'] as const;
/** Looking a product up would be 5 times slower in compressed text. */
const PLAIN_TEXT = 'VARCHAR USING COMPRESSION uncompressed';

export const TABLES = {
  state: { position: NUMBER, products: NUMBER, lastReset: NUMBER, hasPurged: FLAG },
  sellers: {
    ...{ n: NUMBER, id: TEXT, name: TEXT, currency: TEXT, zone: TEXT, gaps: TEXT, problem: TEXT },
    ...{ bookmark: TEXT, behind: NUMBER, sold: FLAG, public: FLAG, inMarket: FLAG },
    ...{ orders: NUMBER, reset: NUMBER, logged: NUMBER },
  },
  // `item` is a number shared by all sellers' products of one id. `parent` is the product's own `n` if it has none.
  // `known` is false for a product that is only named as a parent. `label` and `categories` are JSON.
  products: {
    ...{ n: NUMBER, seller: NUMBER, item: NUMBER, parent: NUMBER, known: FLAG, delisted: FLAG },
    ...{ id: PLAIN_TEXT, label: PLAIN_TEXT, search: TEXT, parentId: TEXT, categories: TEXT },
  },
  memberships: { seller: NUMBER, product: NUMBER, category: TEXT },
  // `sale` is the position of the order's version. `orders` is 1 on a purchase's lines, -1 on their negation and 0 on a
  // credit's. `first` is the same, but on only one line of each order. Figures whose orders are forgotten have no
  // `time`, and those of closed days have no `day` either. `attributes` is JSON.
  lines: {
    ...{ sale: NUMBER, seller: NUMBER, product: NUMBER, day: 'INTEGER', time: NUMBER },
    ...{ units: NUMBER, revenue: NUMBER, orders: 'INTEGER', first: 'INTEGER', attributes: TEXT },
  },
} as const;

/** The tables that have the column `seller`. */
export const SELLERS_TABLES = ['lines', 'memberships', 'products'];
