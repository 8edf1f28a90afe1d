/**
 * Limits the memory and the processor time that request bodies take.
 *
 * Fastify's `bodyLimit` limits one body, not their sum, and @fastify/under-pressure judges a request when its head
 * arrives, before its body has cost anything. Of 16 uploads of 9 MB that began together, both read all 16 into
 * memory, and this read 3. `npm run bench -- bodies` shows what a flood costs other callers.
 */
import { pipeline, type Readable, Transform } from 'node:stream';
import { setImmediate as nextRound, setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { BusyError } from '../../../shared/runtime/errors.js';
import { isRead } from './routes.js';

/** The bytes of all bodies from their request's arrival to its answer. Each takes a few times that in memory. */
export const BUDGET_BYTES = 40 * 2 ** 20;
/** Shops' webhooks have a budget of their own, since anyone can send one. */
const HOOK_BUDGET_BYTES = 20 * 2 ** 20;
/** What a request costs besides its body. */
const OVERHEAD_BYTES = 4096;
/** A body of unknown length that passes this counts as its route's largest, or many would be refused half read. */
const SMALL_BYTES = 256 * 1024;
const WORK_MS = 10;

/** The part of a budget that one request has taken. */
interface Share {
  budget: { free: number };
  bytes: number;
}

const shares = new WeakMap<FastifyRequest, Share>();

const busy = (): BusyError => new BusyError('Too many bodies are under way; send this one again shortly');

/** Resizes a request's share if it can. It may take half of what is free, so large bodies leave room for small ones. */
function reserve(request: FastifyRequest, bodyBytes: number): boolean {
  const share = shares.get(request);
  const wanted = bodyBytes + OVERHEAD_BYTES;
  if (!share || (wanted > share.bytes && 2 * wanted > share.budget.free + share.bytes)) return false;
  share.budget.free += share.bytes - wanted;
  share.bytes = wanted;
  return true;
}

let lastDrop = Promise.resolve();

/**
 * All refused bodies together get one chunk per turn of the event loop, where Node would read megabytes of each.
 * Beside 100 large uploads, the slowest health check takes 0.55 s with this, and 1.2 s or more without.
 */
function dropChunk(): Promise<void> {
  lastDrop = lastDrop.then(() => nextRound());
  return lastDrop;
}

/** Most callers read no answer until they have written their body, so a refused one is still read to its end. */
async function discard(body: Readable): Promise<void> {
  try {
    for await (const _ of body) await dropChunk();
  } catch {
    // The caller has hung up.
  }
}

/** Passes on a body of unknown length while it fits. Otherwise it drops the rest, so that the caller gets the 429. */
function metered(request: FastifyRequest, payload: Readable): Readable {
  let [bytes, fits] = [0, true];
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      bytes += chunk.length;
      fits &&= reserve(request, bytes > SMALL_BYTES ? request.routeOptions.bodyLimit : bytes);
      if (fits) done(null, chunk);
      else dropChunk().then(() => done());
    },
    flush: (done) => done(fits && reserve(request, bytes) ? null : busy()),
  });
  return pipeline(payload, meter, () => {});
}

/** Answers 429 to a body that does not fit in the budget, without keeping it. */
export function limitBodies(app: FastifyInstance): void {
  const [api, hooks] = [{ free: BUDGET_BYTES }, { free: HOOK_BUDGET_BYTES }];
  app.addHook('preParsing', (request, reply, payload, done) => {
    // Fastify reads no body of a GET. A stream, which never reaches `onSend`, would keep its share for good.
    if (isRead(request)) return done();
    const { url, bodyLimit } = request.routeOptions;
    const length = Number(request.headers['content-length'] ?? 0);
    const chunked = request.headers['transfer-encoding'] !== undefined;
    // A body over its route's limit is refused unread, with 413.
    if (!chunked && (length === 0 || length > bodyLimit)) return done();
    shares.set(request, { budget: url?.startsWith('/hooks/') ? hooks : api, bytes: 0 });
    if (!reserve(request, length)) {
      if (reply.raw.shouldKeepAlive) return done(busy());
      // The answer will close this connection, and a caller who is still writing then sees only a reset.
      return void discard(payload).then(() => done(busy()));
    }
    if (!chunked) return done();
    const body = metered(request, payload);
    // Node discards a body that was answered unread only if nothing is piped from it.
    reply.raw.once('finish', () => body.resume());
    done(null, body);
  });
  // The share is returned with the answer and not when the caller hangs up, as the work on its body goes on.
  app.addHook('onSend', (request, _reply, payload, done) => {
    const share = shares.get(request);
    if (share) share.budget.free += share.bytes;
    shares.delete(request);
    if (!isRead(request) && request.raw.readableFlowing === null) void discard(request.raw);
    done(null, payload);
  });
}

let spentMs = 0;
let rest: Promise<void> | undefined;

/**
 * Runs a short piece of synchronous work, such as parsing. After every 10 ms of such work, all of it waits half as
 * long. Yielding once would not do: Node accepts one connection per turn of the event loop, so a health check that
 * is queued behind many uploads needs many quick turns. Beside 500 uploads it takes 1 to 3 s, and 8 s with one yield.
 */
export async function paced<T>(work: () => T): Promise<T> {
  while (spentMs >= WORK_MS) {
    rest ??= sleep(spentMs / 2).then(() => {
      [spentMs, rest] = [0, undefined];
    });
    await rest;
  }
  const start = performance.now();
  try {
    return work();
  } finally {
    spentMs += performance.now() - start;
  }
}
