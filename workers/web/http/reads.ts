/** How a route that reads figures is served: as JSON, as CSV, and once for all callers who ask the same. */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { columnsFor, rankingCsv } from '../../../shared/rankings/read/csv.js';
import type { ReadOptions } from '../../../shared/rankings/read/queries.js';
import { integer } from '../../../shared/runtime/events/fields.js';
import { type PathIds, paramsOf, queryOf } from './input.js';
import { HttpError } from './routes.js';

type Read<Result> = (options: ReadOptions) => Promise<Result>;

/** One read, and the callers who wait for it. */
interface Round<Result> {
  result: Promise<Result>;
  ended: Promise<unknown>;
  /** True until the read starts, or all its callers have hung up. */
  joinable: boolean;
  callers: number;
  controller: AbortController;
}

/**
 * Lets callers who ask the same share one read. A read must see every job that completed before the call, so
 * nobody joins one that has started: they wait for it to end, and share the next.
 */
export class SharedReads<Result> {
  readonly #latest = new Map<string, Round<Result>>();

  read(key: string, { raw }: FastifyReply, read: Read<Result>): Promise<Result> {
    const latest = this.#latest.get(key);
    const round = latest?.joinable ? latest : this.#schedule(key, read, latest?.ended);
    round.callers++;
    const onClose = (): void => {
      if (raw.writableEnded || --round.callers > 0) return;
      round.joinable = false;
      round.controller.abort(new HttpError(499, 'The caller hung up'));
    };
    if (raw.destroyed) onClose();
    else raw.once('close', onClose);
    return round.result;
  }

  #schedule(key: string, read: Read<Result>, after: Promise<unknown> | undefined): Round<Result> {
    const controller = new AbortController();
    const result = Promise.resolve(after).then(() => {
      round.joinable = false;
      controller.signal.throwIfAborted();
      return read({ signal: controller.signal });
    });
    const forget = (): boolean => this.#latest.get(key) === round && this.#latest.delete(key);
    const round: Round<Result> = {
      result,
      ended: result.then(forget, forget),
      joinable: true,
      callers: 0,
      controller,
    };
    this.#latest.set(key, round);
    return round;
  }
}

export interface ReadRoute<Query> {
  /** The heading in `/docs`, if not the market's or the rankings'. */
  tag?: string;
  summary: string;
  query?: z.ZodObject & z.ZodType<Query>;
  answer: z.ZodType;
  /** Also serves the rows at `<path>.csv`, with these columns last. */
  csv?: string[];
  /** Also takes the query as the JSON body of a POST, like this one, since 200 long ids do not fit an address. */
  examplePost?: object;
  read(ids: PathIds, query: Query, options: ReadOptions): Promise<unknown>;
}

type Rows = { items: object[]; by: string; incomplete?: string; lagMs?: number };

const decimals = integer(0, 6).default(0).describe('With 2, a revenue of 2990 is 29.90');
const csvResponse = { 200: { description: 'The rows', content: { 'text/csv': { schema: z.string() } } } };

export function addRead<Query>(app: FastifyInstance, path: string, route: ReadRoute<Query>): void {
  const { summary, query = z.object({}), answer, csv, examplePost } = route;
  const isMarket = path.startsWith('/v1/market/');
  const tags = [route.tag ?? (isMarket ? 'market' : 'rankings')];
  const schema = { summary, tags, params: paramsOf(path), response: { 200: answer } };
  const read = ({ params, body, query }: FastifyRequest, options: ReadOptions): Promise<unknown> =>
    route.read(params as PathIds, (body ?? query) as Query, options);

  const jsonReads = new SharedReads<Buffer>();
  async function sendJson(request: FastifyRequest, reply: FastifyReply): Promise<Buffer> {
    const key = request.body ? JSON.stringify([request.url, request.body]) : request.url;
    // Fastify sends a Buffer as it is, so the answer is serialised once and its schema only documents it.
    const json = await jsonReads.read(key, reply, async (options) =>
      Buffer.from(JSON.stringify(await read(request, options))),
    );
    reply.type('application/json; charset=utf-8');
    return json;
  }

  const csvReads = new SharedReads<unknown>();
  async function sendCsv(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const rows = (await csvReads.read(request.url, reply, (options) => read(request, options))) as Rows;
    const asked = request.query as { decimals: number };
    if (rows.incomplete) reply.header('ordertally-incomplete', rows.incomplete);
    if (rows.lagMs !== undefined) reply.header('ordertally-lag-ms', rows.lagMs);
    const columns = columnsFor({ ...asked, by: rows.by }, isMarket, ...(csv ?? []));
    return reply.type('text/csv; charset=utf-8').send(rankingCsv(rows, asked.decimals, columns));
  }

  app.get(path, { schema: { ...schema, querystring: queryOf(query) } }, sendJson);
  if (examplePost) {
    const body = query.strict().meta({ examples: [examplePost] });
    app.post(path, { schema: { ...schema, body } }, sendJson);
  }
  if (csv) {
    const querystring = queryOf(query.safeExtend({ decimals }));
    const csvSchema = { ...schema, summary: 'The same rows as CSV', querystring, response: csvResponse };
    app.get(`${path}.csv`, { schema: csvSchema }, sendCsv);
  }
}
