/** What differs between PostgreSQL and MySQL in reading the source. */
import driver, { type FieldPacket } from 'mysql2';
import { escapeLiteral, types } from 'pg';
import { MysqlPool, NUMBERS, textOf } from '../../runtime/database/mysql.js';
import type { PoolLimits } from '../../runtime/database/pool.js';
import { PostgresPool } from '../../runtime/database/postgres.js';

export type Row = (string | null)[];

export interface Column {
  name: string;
  /** It holds times with no zone. */
  isZoneless: boolean;
  /** A value as SQL that the column's index can be searched for. NULL if the column cannot hold it. */
  literal(text: string): string;
}

export interface Dialect {
  pool: PostgresPool | MysqlPool;
  quote(name: string): string;
  /** What to select for the server's own time zone. */
  zone: string;
  /** The condition for rows that sort after these values, in the form by which an index goes straight to the first. */
  isAfter(names: string[], literals: string[]): string;
  /** Runs SELECT with the rest of the statement. Every value comes as text, and times in UTC. */
  select(rest: string): Promise<{ columns: Column[]; rows: Row[] }>;
}

/** Not quoted, or MySQL would compare large ids as floating-point numbers. */
const numberLiteral = (text: string): string => (/^-?\d+(\.\d+)?$/.test(text) ? text : 'NULL');

const { INT2, INT4, INT8, NUMERIC, TIMESTAMP, UUID } = types.builtins;

/**
 * A page is a few thousand rows, to be found by index. Left to itself, the planner merges or hashes a view's whole
 * joined table for each page, which makes a history's cost grow with its square.
 */
const SETTINGS = `SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO';
  SET LOCAL enable_mergejoin = off; SET LOCAL random_page_cost = 1.1; SET LOCAL jit = off;`;

export function postgres(url: string, limits: PoolLimits): Dialect {
  const pool = new PostgresPool(url, limits);
  const literalFor = (type: number): Column['literal'] => {
    if ([INT2, INT4, INT8, NUMERIC].includes(type)) return numberLiteral;
    const fits = type === UUID ? /^[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}$/ : /^[^\0]*$/;
    return (text) => (fits.test(text) ? escapeLiteral(text) : 'NULL');
  };
  return {
    pool,
    quote: PostgresPool.name,
    zone: "reset_val FROM pg_settings WHERE name = 'TimeZone'",
    // In MySQL's form, each page would go through all earlier rows of the same time again.
    isAfter: (names, literals) => `(${names.join()}) > (${literals.join()})`,
    async select(rest) {
      const { fields, rows } = await pool.query<Row>(`${SETTINGS} SELECT ${rest}`, limits.timeoutMs);
      const columns = fields.map(({ name, dataTypeID }) => ({
        name,
        isZoneless: dataTypeID === TIMESTAMP,
        literal: literalFor(dataTypeID),
      }));
      return { columns, rows };
    },
  };
}

export function mysql(url: string, limits: PoolLimits): Dialect {
  const pool = new MysqlPool(url, limits);
  // Each undoes what `textOf` does.
  const literalFor = ({ columnType, characterSet }: FieldPacket): Column['literal'] => {
    if (NUMBERS.has(columnType)) return numberLiteral;
    if (characterSet !== driver.Charsets.BINARY) return MysqlPool.literal;
    return (text) =>
      /^\\x([0-9a-f]{2})*$/.test(text)
        ? `X'${text.slice(2)}'`
        : MysqlPool.literal(text.replace('+00:00', ''));
  };
  // Spelled out, since MySQL finds no index for a comparison of tuples.
  const isAfter = ([name, ...names]: string[], [literal, ...literals]: string[]): string =>
    names.length === 0
      ? `${name} > ${literal}`
      : `(${name} > ${literal} OR ${name} = ${literal} AND ${isAfter(names, literals)})`;
  return {
    pool,
    quote: MysqlPool.name,
    zone: "IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone)",
    isAfter,
    async select(rest) {
      const [cells, fields] = await pool.select(rest, limits.timeoutMs);
      const rows = cells.map((row) => fields.map((field, n) => (row[n] ? textOf(row[n], field) : null)));
      const columns = fields.map((field) => ({
        name: field.name,
        isZoneless: field.columnType === driver.Types.DATETIME,
        literal: literalFor(field),
      }));
      return { columns, rows };
    },
  };
}
