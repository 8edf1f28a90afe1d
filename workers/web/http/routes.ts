import type { FastifyReply } from 'fastify';
import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import type { Client } from '../../../shared/client/client.js';
import type { ReadOptions } from '../../../shared/rankings/read/queries.js';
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

/** A ranking read for a caller: limited, and given up when the caller hangs up. */
export function onBehalf({ raw }: FastifyReply): ReadOptions {
  const caller = new AbortController();
  const hangUp = (): void => {
    if (!raw.writableEnded) caller.abort(new HttpError(499, 'The caller hung up'));
  };
  if (raw.destroyed) hangUp();
  else raw.once('close', hangUp);
  return { signal: caller.signal, limited: true };
}
