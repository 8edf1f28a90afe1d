import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  BusyError,
  ConflictError,
  InvalidInputError,
  UnavailableError,
} from '../../shared/runtime/errors.js';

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
  // Where Redis is, is no business of a seller's.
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

/** Every error answers `{ statusCode, error, message }`, and bad input adds `issues`. */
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
  reply.code(statusCode).send({
    statusCode,
    error: STATUS_CODES[statusCode],
    message: statusCode === 500 ? 'The request failed; the log says why' : explain(error, request),
    issues: error instanceof InvalidInputError ? error.issues : undefined,
  });
}
