/** Writing SQL in pieces, running it, and handing rows to DuckDB. */
import {
  BOOLEAN,
  DOUBLE,
  type DuckDBConnection,
  DuckDBDataChunk,
  type DuckDBValue,
  VARCHAR,
} from '@duckdb/node-api';
import { exact } from '../rankings/read/question.js';

/** A piece of SQL, with the values of its parameters. */
export class Sql {
  constructor(
    readonly text: string,
    readonly values: string[] = [],
  ) {}
}

/** A template tag. A string in it becomes a parameter, never SQL. False and undefined add nothing. */
export function sql(
  pieces: TemplateStringsArray,
  ...parts: (Sql | string | number | false | undefined)[]
): Sql {
  const values: string[] = [];
  const texts = parts.map((part) => {
    if (typeof part === 'number') return `${part}`;
    if (typeof part === 'string') values.push(part);
    else if (part) values.push(...part.values);
    return typeof part === 'string' ? '?' : part ? part.text : '';
  });
  return new Sql(String.raw({ raw: pieces }, ...texts), values);
}

export function joined(separator: string, parts: (Sql | false | undefined)[]): Sql {
  const present = parts.filter((part) => part instanceof Sql);
  return new Sql(
    present.map(({ text }) => text).join(separator),
    present.flatMap(({ values }) => values),
  );
}

export const allOf = (...conditions: (Sql | false | undefined)[]): Sql =>
  joined(' AND ', [sql`true`, ...conditions]);

export function createTable(name: string, types: Record<string, string>, kind = 'TABLE'): Sql {
  const columns = Object.entries(types).map(([column, type]) => `"${column}" ${type}`);
  return new Sql(`CREATE ${kind} ${name} (${columns.join()})`);
}

/** A short array as a column. */
export const column = (type: 'BIGINT' | 'VARCHAR', values: unknown[]): Sql =>
  sql`unnest(${JSON.stringify(values)}::JSON::${new Sql(type)}[])`;

/** Runs a statement. Integers come as numbers, and one too large for that is refused. */
export type Run = <Row = Record<string, unknown>>(statement: Sql) => Promise<Row[]>;

export function runOn(connection: DuckDBConnection): Run {
  return async <Row>({ text, values }: Sql) => {
    const reader = await connection.runAndReadAll(text, values.length > 0 ? values : undefined);
    const rows: Record<string, unknown>[] = reader.getRowObjects();
    for (const row of rows)
      for (const name in row) if (typeof row[name] === 'bigint') row[name] = exact(Number(row[name]));
    return rows as Row[];
  };
}

/** Integers go as doubles, which hold them exactly, since making a `bigint` of each is slow. */
const SENT_AS = { BIGINT: DOUBLE, VARCHAR, BOOLEAN };
const ROWS_PER_CHUNK = 2048;

/** Many rows, gathered by column, which is how DuckDB takes them fastest. */
export class Rows<Name extends string> {
  readonly columns: Record<Name, DuckDBValue[]>;
  length = 0;

  constructor(private readonly types: Record<Name, keyof typeof SENT_AS>) {
    this.columns = Object.fromEntries(Object.keys(types).map((name) => [name, []])) as never;
  }

  add(row: Record<Name, unknown>): void {
    for (const name in this.columns) this.columns[name].push(row[name] as DuckDBValue);
    this.length++;
  }

  /** Puts them in a new temporary table. */
  async into(connection: DuckDBConnection, table: string): Promise<void> {
    const names = Object.keys(this.types) as Name[];
    await connection.run(createTable(table, this.types, 'TEMP TABLE').text);
    const appender = await connection.createAppender(table, 'main', 'temp');
    for (let at = 0; at < this.length; at += ROWS_PER_CHUNK) {
      const chunk = DuckDBDataChunk.create(names.map((name) => SENT_AS[this.types[name]]));
      chunk.setColumns(names.map((name) => this.columns[name].slice(at, at + ROWS_PER_CHUNK)));
      appender.appendDataChunk(chunk);
    }
    appender.closeSync();
  }
}
