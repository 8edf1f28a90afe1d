import { z } from 'zod';
import { columnsFor, rankingCsv } from '../../../shared/rankings/read/csv.js';
import type { ReadOptions } from '../../../shared/rankings/read/queries.js';
import { integer } from '../../../shared/runtime/events/fields.js';
import { queryOf } from './input.js';
import { onBehalf, type Routes } from './routes.js';
import { sharedReads } from './shared-reads.js';

const decimals = integer(0, 6).default(0).describe('With 2, a revenue of 2990 is 29.90');

interface ReadRoute<Params, Query> {
  summary: string;
  params?: z.ZodType<Params>;
  query?: z.ZodObject & z.ZodType<Query>;
  answer: z.ZodType;
  /** Also serves the rows at `<path>.csv`, with these columns last. */
  csv?: string[];
  /** Also takes the query as the JSON body of a POST, since 200 long ids do not fit an address. */
  body?: z.ZodType<Query>;
}

type AddRoute = <Params, Query>(
  path: string,
  route: ReadRoute<Params, Query>,
  read: (params: Params, query: Query, options: ReadOptions) => Promise<unknown>,
) => void;

interface Rows {
  items: object[];
  by: string;
  incomplete?: string;
  lagMs?: number;
}

/** Gives a function that adds a route for reading figures. */
export function readRoutes(app: Parameters<Routes>[0], tag: string): AddRoute {
  const share = sharedReads();
  return (path, { summary, params, query, answer, csv, body }, read) => {
    const call = read as (params: unknown, query: unknown, options: ReadOptions) => Promise<unknown>;
    const schema = { summary, tags: [tag], ...(params && { params }), response: { 200: answer } };
    app.get(
      path,
      { schema: { ...schema, ...(query && { querystring: queryOf(query) }) } },
      (request, reply) => share(reply, (options) => call(request.params, request.query, options)),
    );
    if (body)
      app.post(path, { schema: { ...schema, body } }, (request, reply) =>
        call(request.params, request.body, onBehalf(reply)),
      );
    if (!csv || !query) return;

    const response = { 200: { description: 'The rows', content: { 'text/csv': { schema: z.string() } } } };
    const querystring = queryOf(query.safeExtend({ decimals }));
    app.get(
      `${path}.csv`,
      { schema: { ...schema, summary: 'The same rows as CSV', querystring, response } },
      async (request, reply) => {
        const asked = request.query as { decimals: number };
        const rows = (await call(request.params, asked, onBehalf(reply))) as Rows;
        if (rows.incomplete) reply.header('ordertally-incomplete', rows.incomplete);
        if (rows.lagMs !== undefined) reply.header('ordertally-lag-ms', rows.lagMs);
        const columns = columnsFor({ ...asked, by: rows.by }, !params, ...csv);
        return reply.type('text/csv; charset=utf-8').send(rankingCsv(rows, asked.decimals, columns));
      },
    );
  };
}
