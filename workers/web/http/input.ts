import { isUtf8 } from 'node:buffer';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { MAX_EVENT_VALUES } from '../../../shared/client/event-text.js';
import { InvalidInputError } from '../../../shared/runtime/errors.js';
import { id } from '../../../shared/runtime/events/fields.js';
import { type JsonFault, JsonScanner } from '../../../shared/runtime/events/json-text.js';
import { inTurn } from './load.js';
import { HttpError } from './routes.js';

/** Fastify's own decoding would replace bad bytes, and so change ids. */
export async function bodyText(request: FastifyRequest, body: Buffer): Promise<string> {
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity') {
    throw new HttpError(415, 'The body must not be compressed');
  }
  if (!isUtf8(body)) throw new InvalidInputError([{ field: '', message: 'the body is not valid UTF-8' }]);
  return body.toString();
}

/** Refuses what would hold the process for long if it were parsed. */
function checkValues(text: string): void {
  try {
    // In brackets, an array is measured whole and not element by element.
    new JsonScanner(`[${text.trimStart()}]`, MAX_EVENT_VALUES).spans().next();
  } catch (error) {
    // The parser stops at a fault as early, and has the words for it.
    if ((error as JsonFault).kind === 'syntax') return;
    throw new HttpError(413, `The body holds more than ${MAX_EVENT_VALUES} values`);
  }
}

const parameterNames = new WeakMap<z.ZodType, string[]>();

/** The names that `/docs` shows for a route's query. */
function parametersOf(schema: z.ZodType | undefined): string[] {
  if (!schema) return [];
  const names =
    parameterNames.get(schema) ??
    Object.keys(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }).properties ?? {});
  parameterNames.set(schema, names);
  return names;
}

/**
 * Under `/v1` a parameter that the route lacks is refused, since a misspelt filter would give a wrong figure.
 * Under `/public` it is dropped, since browsers and caches add their own. One left empty, as forms and URL
 * templates leave them, takes its default.
 */
function readQuery({ query, routeOptions: { url = '', schema } }: FastifyRequest): object {
  let given = Object.entries(query ?? {});
  const known = parametersOf(schema?.querystring as z.ZodType | undefined);
  if (url.startsWith('/public/')) given = given.filter(([name]) => known.includes(name));
  const unknown = url.startsWith('/v1/') ? given.filter(([name]) => !known.includes(name)) : [];
  if (unknown.length > 0) {
    const message = `is not a parameter of this route, which takes ${known.join(', ') || 'none'}`;
    throw new InvalidInputError(unknown.map(([field]) => ({ field, message })));
  }
  return Object.fromEntries(given.filter(([, text]) => text !== ''));
}

/** How every route reads its body and query. */
export function readInput(app: FastifyInstance): void {
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>('application/json', { parseAs: 'buffer' }, (request, body, done) => {
    const parse = (text: string): void => {
      checkValues(text);
      parseJson(request, text, done);
    };
    bodyText(request, body)
      .then((text) => inTurn(() => parse(text)))
      .catch(done);
  });
  app.addHook('preValidation', async (request) => {
    request.query = readQuery(request);
  });
}

const FLAGS = new Map<unknown, boolean>([
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
]);

/** A query parameter for a boolean schema. Other text is left for the schema to refuse. */
export function queryFlag<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((text) => FLAGS.get(text) ?? text, schema);
}

/** The same for a number. */
export function queryNumber<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((text) => (/^\d+$/.test(`${text}`) ? Number(text) : text), schema);
}

/** A client's query schema as a query string, where flags and numbers come as text. The client checks the rest. */
export function queryOf<Schema extends z.ZodObject>(schema: Schema): z.ZodType<z.output<Schema>> {
  const fields = Object.entries(schema.shape).map(([name, field]: [string, z.ZodType]) => {
    const { type } = field instanceof z.ZodDefault ? (field.unwrap() as z.ZodType) : field;
    return [name, type === 'boolean' ? queryFlag(field) : type === 'number' ? queryNumber(field) : field];
  });
  return z.object(Object.fromEntries(fields)) as unknown as z.ZodType<z.output<Schema>>;
}

/** A parameter that may be repeated. */
export function queryList<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((text) => (typeof text === 'string' ? [text] : text), schema);
}

export const sellerParams = z.object({ id });
