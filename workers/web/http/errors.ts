import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  BusyError,
  ConflictError,
  InvalidInputError,
  type Issue,
  UnavailableError,
} from '../../../shared/runtime/errors.js';
import { errorPage, HTML, SECURITY_HEADERS } from './html.js';
import { notFound } from './routes.js';

const issue = z.object({
  index: z.int().optional().describe("The event's position, from 0"),
  line: z.int().optional().describe("The event's line in NDJSON, from 1"),
  field: z.string(),
  message: z.string(),
  choices: z
    .string()
    .array()
    .optional()
    .describe("The values to choose from, such as the market's currencies"),
});

export const errorBody = z.object({
  statusCode: z.int(),
  error: z.string(),
  message: z.string(),
  issues: z.array(issue).optional(),
});

type Thrown = Error & Partial<FastifyError>;

export function statusOf(error: Thrown): number {
  if (error instanceof InvalidInputError) return 400;
  if (error instanceof ConflictError) return 409;
  if (error instanceof BusyError) return 429;
  if (error instanceof UnavailableError) return 503;
  return error.statusCode ?? 500;
}

function messageFor(error: Thrown, request: FastifyRequest): string {
  // A seller must not learn Redis's address.
  if (request.grant && error instanceof UnavailableError) return 'The figures are out of reach; try again';
  // Fastify's own messages do not say what would be accepted.
  switch (error.code) {
    case 'FST_ERR_CTP_BODY_TOO_LARGE':
      return `The body is larger than ${request.routeOptions.bodyLimit / 2 ** 20} MB`;
    case 'FST_ERR_CTP_INVALID_MEDIA_TYPE':
      return "The body must be marked as JSON; with curl, add -H 'Content-Type: application/json'";
    case 'FST_ERR_BAD_URL':
      return 'The path is not percent-encoded UTF-8; write a % in an id as %25';
    default:
      return error.message;
  }
}

/** Some HTTP libraries accept `text/html` by default, so the API goes by the type that only browsers add. */
function wantsPage({ url, headers: { accept = '' } }: FastifyRequest): boolean {
  return accept.includes(url.startsWith('/v1/') ? 'application/xhtml+xml' : 'text/html');
}

/** Redirects an address that is only wrong by a slash at its end. */
export function handleNotFound({ method, url, server }: FastifyRequest, reply: FastifyReply): void {
  const bare = url.replace(/^(\/[^/\\?][^?]*)\/(?=\?|$)/, '$1');
  if (method === 'GET' && bare !== url && server.findRoute({ method, url: bare })) reply.redirect(bare, 308);
  else notFound(`There is no such ${method} route; /docs lists them`);
}

function issueOf({
  instancePath,
  message = 'is invalid',
}: {
  instancePath: string;
  message?: string;
}): Issue {
  return { field: instancePath.slice(1).replaceAll('/', '.'), message };
}

/** Answers with an `errorBody`, or to a browser with a page. */
export function handleError(thrown: Thrown, request: FastifyRequest, reply: FastifyReply): void {
  const error = thrown.validation ? new InvalidInputError(thrown.validation.map(issueOf)) : thrown;
  const statusCode = statusOf(error);
  if (statusCode === 500) request.log.error({ err: error }, 'request failed');
  if (statusCode === 429 || statusCode === 503) reply.header('retry-after', '1');
  const message = statusCode === 500 ? 'The request failed; the log says why' : messageFor(error, request);
  const issues = error instanceof InvalidInputError ? error.issues : undefined;
  // A malformed address fails before the hook that sets these headers.
  reply.code(statusCode).headers(SECURITY_HEADERS);
  if (wantsPage(request)) reply.type(HTML).send(errorPage(statusCode, message));
  else reply.send({ statusCode, error: STATUS_CODES[statusCode], message, issues });
}
