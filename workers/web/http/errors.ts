import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  BusyError,
  ConflictError,
  InvalidInputError,
  UnavailableError,
} from '../../../shared/runtime/errors.js';
import { SECURITY_HEADERS } from '../access/browsers.js';
import { HttpError } from './routes.js';

export const errorBody = z.object({
  statusCode: z.int(),
  error: z.string(),
  message: z.string(),
  issues: z
    .array(
      z.object({
        index: z.int().optional().describe("The event's position, from 0"),
        line: z.int().optional().describe("The event's line in NDJSON, from 1"),
        field: z.string(),
        message: z.string(),
        choices: z
          .array(z.string())
          .optional()
          .describe("The values to choose from, such as the market's currencies"),
      }),
    )
    .optional(),
});

type Thrown = Error & Partial<FastifyError>;

export function statusOf(error: Thrown): number {
  if (error instanceof InvalidInputError) return 400;
  if (error instanceof ConflictError) return 409;
  if (error instanceof BusyError) return 429;
  if (error instanceof UnavailableError) return 503;
  return error.statusCode ?? 500;
}

/** Fastify's own refusals do not say what would be taken. */
function explain(error: Thrown, request: FastifyRequest): string {
  // A seller must not learn Redis's address.
  if (request.grant && error instanceof UnavailableError) return 'The figures are out of reach; try again';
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

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

function wordsFor(status: number, message: string): { title: string; link: string } {
  if (status === 401) return { title: 'This page is private', link: '<a href="">Sign in</a>' };
  const title = status === 404 ? 'Not found' : (STATUS_CODES[status] ?? message);
  return { title, link: status >= 429 ? '<a href="">Try again</a>' : '<a href="/">Start page</a>' };
}

/** An error as a person should see it, in the seller page's styles and with no script. */
function errorPage(status: number, message: string): string {
  const { title, link } = wordsFor(status, message);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${escaped(title)} · ordertally</title>
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/page.css">
<main><section class="card notice alert">
<img src="/assets/icon.svg" alt="ordertally" width="44" height="44">
<h1>${escaped(title)}</h1>
<p>${escaped(message)}</p>
${link}
</section></main>
</html>
`;
}

/** Leads a page's address with a slash at its end to the page. */
export function handleNotFound({ method, url, server }: FastifyRequest, reply: FastifyReply): void {
  const bare = url.replace(/^(\/[^/\\?][^?]*)\/(?=\?|$)/, '$1');
  if (method === 'GET' && bare !== url && server.findRoute({ method, url: bare })) reply.redirect(bare, 308);
  else throw new HttpError(404, `There is no such ${method} route; /docs lists them`);
}

/** Every error answers `{ statusCode, error, message }`, and bad input adds `issues`. A browser gets a page. */
export function handleError(thrown: Thrown, request: FastifyRequest, reply: FastifyReply): void {
  const error = thrown.validation
    ? new InvalidInputError(
        thrown.validation.map(({ instancePath, message = 'is invalid' }) => ({
          field: instancePath.slice(1).replaceAll('/', '.'),
          message,
        })),
      )
    : thrown;
  const statusCode = statusOf(error);
  if (statusCode === 500) request.log.error({ err: error }, 'request failed');
  if (statusCode === 429 || statusCode === 503) reply.header('retry-after', '1');
  const message = statusCode === 500 ? 'The request failed; the log says why' : explain(error, request);
  // A malformed address fails before the hook that sets these headers.
  reply.code(statusCode).headers(SECURITY_HEADERS);
  if (wantsPage(request)) {
    reply.type('text/html; charset=utf-8').send(errorPage(statusCode, message));
    return;
  }
  const issues = error instanceof InvalidInputError ? error.issues : undefined;
  reply.send({ statusCode, error: STATUS_CODES[statusCode], message, issues });
}
