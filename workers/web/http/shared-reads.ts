import type { FastifyReply } from 'fastify';
import type { ReadOptions } from '../../../shared/rankings/read/queries.js';
import { hungUp, onHangUp } from './routes.js';

/** One read, and how many callers wait for it. */
interface Round {
  body: Promise<Buffer>;
  callers: number;
  abandoned: AbortController;
}

/** Its result is a Buffer, which Fastify sends as it is: the route's schema only documents the answer. */
type AnswerWith = <Answer>(
  reply: FastifyReply,
  read: (options: ReadOptions) => Promise<Answer>,
) => Promise<Answer>;

/**
 * Lets callers with the same address share one read and its JSON. A read must see every job completed before the
 * call, so nobody joins one that has started: they wait for it to end, and share the next.
 */
export function sharedReads(): AnswerWith {
  const running = new Map<string, Promise<unknown>>();
  const waiting = new Map<string, Round>();

  function open(url: string, read: (options: ReadOptions) => Promise<unknown>): Round {
    const abandoned = new AbortController();
    const start = async (): Promise<Buffer> => {
      waiting.delete(url);
      return Buffer.from(JSON.stringify(await read({ signal: abandoned.signal })));
    };
    const body = (running.get(url) ?? Promise.resolve()).then(start);
    const forget = (): unknown => running.get(url) === ended && running.delete(url);
    const ended = body.then(forget, forget);
    running.set(url, ended);
    return { body, callers: 0, abandoned };
  }

  return async (reply, read) => {
    const { url } = reply.request;
    const round = waiting.get(url) ?? open(url, read);
    waiting.set(url, round);
    round.callers++;
    onHangUp(reply, () => {
      if (--round.callers > 0) return;
      round.abandoned.abort(hungUp());
      if (waiting.get(url) === round) waiting.delete(url);
    });
    const body = await round.body;
    reply.type('application/json; charset=utf-8');
    return body as never;
  };
}
