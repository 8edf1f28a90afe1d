/** What differs between PostgreSQL and MySQL in reading the source. */
import driver, { type FieldPacket } from 'mysql2';
import { escapeLiteral, types } from 'pg';
import { MysqlPool, NUMBERS, textOf } from '../../runtime/database/mysql.js';
import type { PoolLimits, QueryFault } from '../../runtime/database/pool.js';
import { PostgresPool } from '../../runtime/database/postgres.js';

export type Row = (string | null)[];

export interface Column {
  name: string;
  /** A time with no zone. */
  isZoneless: boolean;
  /** A value as SQL that the column's index can be searched for. NULL if the column cannot hold it. */
  literal(text: string | null): string;
}

/** Every value comes as text, and times in UTC. */
export interface Database {
  name(name: string): string;
  /** What to select for the server's own time zone. */
  zone: string;
  /** Runs SELECT with the rest of the statement. */
  select(rest: string): Promise<{ columns: Column[]; rows: Row[] }>;
  causeOf(error: unknown): QueryFault;
  close(): Promise<void>;
}

/** Not quoted, or MySQL would compare large ids as floating-point numbers. */
const numberLiteral = (text: string | null): string => (text && /^-?\d+(\.\d+)?$/.test(text) ? text : 'NULL');

const { INT2, INT4, INT8, NUMERIC, TIMESTAMP, UUID } = types.builtins;

/**
 * A page is a few thousand rows, to be found by index. Left to itself, the planner merges or hashes a view's whole
 * joined table for each page, which makes a history's cost grow with its square.
 */
const SETTINGS = [
  "TimeZone = 'UTC'",
  "DateStyle = 'ISO'",
  'enable_mergejoin = off',
  'random_page_cost = 1.1',
  'jit = off',
]
  .map((setting) => `SET LOCAL ${setting};`)
  .join(' ');

function postgres(url: string, limits: PoolLimits): Database {
  const pool = new PostgresPool(url, limits);
  const literalFor = (type: number): Column['literal'] => {
    if ([INT2, INT4, INT8, NUMERIC].includes(type)) return numberLiteral;
    const fits = type === UUID ? /^[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}$/ : /^[^\0]*$/;
    return (text) => (text !== null && fits.test(text) ? escapeLiteral(text) : 'NULL');
  };
  return {
    name: PostgresPool.name,
    zone: "reset_val FROM pg_settings WHERE name = 'TimeZone'",
    async select(rest) {
      const { fields, rows } = await pool.query<Row>(`${SETTINGS} SELECT ${rest}`, limits.timeoutMs);
      return {
        rows,
        columns: fields.map(({ name, dataTypeID }) => ({
          name,
          isZoneless: dataTypeID === TIMESTAMP,
          literal: literalFor(dataTypeID),
        })),
      };
    },
    causeOf: (error) => pool.causeOf(error),
    close: () => pool.close(),
  };
}

function mysql(url: string, limits: PoolLimits): Database {
  const pool = new MysqlPool(url, limits);
  // Each undoes what `textOf` does.
  const literalFor = ({ columnType, characterSet }: FieldPacket): Column['literal'] => {
    if (NUMBERS.has(columnType)) return numberLiteral;
    return (text) => {
      if (text === null) return 'NULL';
      if (characterSet !== driver.Charsets.BINARY) return MysqlPool.literal(text);
      return /^\\x([0-9a-f]{2})*$/.test(text)
        ? `X'${text.slice(2)}'`
        : MysqlPool.literal(text.replace('+00:00', ''));
    };
  };
  return {
    name: MysqlPool.name,
    zone: "IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone)",
    async select(rest) {
      const [cells, fields] = await pool.select(rest, limits.timeoutMs);
      return {
        rows: cells.map((row) => fields.map((field, n) => (row[n] ? textOf(row[n], field) : null))),
        columns: fields.map((field) => ({
          name: field.name,
          isZoneless: field.columnType === driver.Types.DATETIME,
          literal: literalFor(field),
        })),
      };
    },
    causeOf: (error) => pool.causeOf(error),
    close: () => pool.close(),
  };
}

/** Connects only when first used. */
export function openDatabase(url: string, timeoutMs: number): Database {
  return (url.startsWith('mysql') ? mysql : postgres)(url, {
    setting: 'ORDER_SOURCE',
    connections: 2,
    timeoutMs,
  });
}
