import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { ConflictError, InvalidInputError, UnavailableError } from '../../shared/runtime/errors.js';

function statusOf(error: Error & { statusCode?: number }): number {
  if (error instanceof InvalidInputError) return 400;
  if (error instanceof ConflictError) return 409;
  if (error instanceof UnavailableError) return 503;
  return error.statusCode ?? 500;
}

/** Every error answers `{ statusCode, error, message }`, and bad input adds `issues`. */
export function handleError(thrown: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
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
  if (statusCode === 503) reply.header('retry-after', '1');
  reply.code(statusCode).send({
    statusCode,
    error: STATUS_CODES[statusCode],
    message: statusCode === 500 ? 'The request failed; the log says why' : error.message,
    issues: error instanceof InvalidInputError ? error.issues : undefined,
  });
}
