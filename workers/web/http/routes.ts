import type { FastifyRequest } from 'fastify';
import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import type { Client } from '../../../shared/client/client.js';
import type { Context } from '../../../shared/runtime/process/context.js';

export interface WebContext extends Context {
  client: Client;
  /** Aborts when the server starts to close. A request that could last long must end then. */
  closing: AbortSignal;
}

/** A group of routes. */
export type Routes = FastifyPluginAsyncZod<WebContext>;

/** An answer other than success. The error handler turns it into the API's error body. */
export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

export function notFound(message: string): never {
  throw new HttpError(404, message);
}

export const isRead = ({ method }: FastifyRequest): boolean => method === 'GET' || method === 'HEAD';
