import type { DuckDBConnection } from '@duckdb/node-api';
import { exact } from '../rankings/read/question.js';

/** A piece of SQL, with the values of its parameters. */
export class Sql {
  constructor(
    readonly text: string,
    readonly values: string[] = [],
  ) {}
}

/** Text goes as a parameter, never as SQL. False and undefined add nothing. */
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

/** An array as a column. JSON is by far the cheapest way to hand over many values. */
export const column = (type: 'BIGINT' | 'VARCHAR' | 'BOOLEAN', values: unknown[]): Sql =>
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
