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

/** Calls `leave` if the caller hangs up before it is answered. */
export function onHangUp({ raw }: FastifyReply, leave: () => void): void {
  if (raw.destroyed) leave();
  else raw.once('close', () => raw.writableEnded || leave());
}

export const hungUp = (): Error => new HttpError(499, 'The caller hung up');

/** A read for one caller, given up when the caller hangs up. */
export function onBehalf(reply: FastifyReply): ReadOptions {
  const caller = new AbortController();
  onHangUp(reply, () => caller.abort(hungUp()));
  return { signal: caller.signal };
}
