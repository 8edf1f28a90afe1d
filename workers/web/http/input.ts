/** How every route reads its body, its query and the ids in its path. */
import { isUtf8 } from 'node:buffer';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { MAX_EVENT_VALUES } from '../../../shared/client/event-text.js';
import { InvalidInputError, invalidField } from '../../../shared/runtime/errors.js';
import { id } from '../../../shared/runtime/events/fields.js';
import { type JsonFault, JsonScanner } from '../../../shared/runtime/events/json-text.js';
import { paced } from './load.js';
import { HttpError } from './routes.js';

/** Fastify's own decoding would replace bad bytes, and so change ids. */
export async function bodyText(request: FastifyRequest, body: Buffer): Promise<string> {
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity') {
    throw new HttpError(415, 'The body must not be compressed');
  }
  if (!isUtf8(body)) throw invalidField('', 'the body is not valid UTF-8');
  return body.toString();
}

/** Refuses JSON that would block the process for long if it were parsed. */
function checkValueCount(text: string): void {
  try {
    // In brackets, an array is measured whole and not element by element.
    new JsonScanner(`[${text.trimStart()}]`, MAX_EVENT_VALUES).spans().next();
  } catch (error) {
    // The parser will stop at the same fault, with a better message.
    if ((error as JsonFault).kind === 'syntax') return;
    throw new HttpError(413, `The body holds more than ${MAX_EVENT_VALUES} values`);
  }
}

/**
 * Under `/v1` a parameter that the route lacks is refused, since a misspelt filter would give a wrong figure.
 * Under `/public` the schema drops it, since browsers and caches add their own. One left empty, as forms and URL
 * templates leave them, takes its default.
 */
function readQuery({ query, routeOptions: { url = '', schema } }: FastifyRequest): object {
  const given = Object.entries(query ?? {});
  const known = Object.keys((schema?.querystring as z.ZodObject | undefined)?.shape ?? {});
  const unknown = given.filter(([name]) => !known.includes(name));
  if (unknown.length > 0 && url.startsWith('/v1/')) {
    const message = `is not a parameter of this route, which takes ${known.join(', ') || 'none'}`;
    throw new InvalidInputError(unknown.map(([field]) => ({ field, message })));
  }
  return Object.fromEntries(given.filter(([, text]) => text !== ''));
}

export function readInput(app: FastifyInstance): void {
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>('application/json', { parseAs: 'buffer' }, (request, body, done) => {
    const parse = (text: string): void => {
      checkValueCount(text);
      parseJson(request, text, done);
    };
    bodyText(request, body)
      .then((text) => paced(() => parse(text)))
      .catch(done);
  });
  app.addHook('preValidation', (request, _reply, done) => {
    if (request.url.includes('?')) request.query = readQuery(request);
    done();
  });
}

const FLAGS = new Map<unknown, boolean>(Object.entries({ true: true, 1: true, false: false, 0: false }));

/** A query parameter that may be repeated. */
export function queryList<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((text) => (typeof text === 'string' ? [text] : text), schema);
}

/** Converts the text of a flag or a number. Other text is left for the field's schema to refuse. */
function queryField(field: z.ZodType): z.ZodType {
  const isWrapped = field instanceof z.ZodDefault || field instanceof z.ZodOptional;
  const { type } = isWrapped ? (field.unwrap() as z.ZodType) : field;
  if (type === 'boolean') return z.preprocess((text) => FLAGS.get(text) ?? text, field);
  if (type !== 'number') return field;
  return z.preprocess((text) => (/^\d+$/.test(`${text}`) ? Number(text) : text), field);
}

/** A query's schema for a query string, where flags and numbers come as text. Rules across fields are left out. */
export function queryOf<Schema extends z.ZodObject>(schema: Schema): z.ZodType<z.output<Schema>> {
  const fields = Object.entries(schema.shape).map(([name, field]) => [name, queryField(field)]);
  return z.object(Object.fromEntries(fields)) as unknown as z.ZodType<z.output<Schema>>;
}

export const sellerParams = z.object({ id });

/** The ids that a route's path may have. */
export type PathIds = Record<'id' | 'productId' | 'orderId' | 'other', string>;

/** A schema that takes each `:name` in a route's path for an id. */
export function paramsOf(path: string): z.ZodObject {
  return z.object(Object.fromEntries(Array.from(path.matchAll(/:(\w+)/g), ([, name]) => [name, id])));
}
