/**
 * Bounds the memory and the processor time that request bodies take.
 *
 * Fastify's `bodyLimit` bounds one body, not their sum, and @fastify/under-pressure judges a request when its head
 * arrives, before its body has cost anything. Of 16 uploads of 9 MB that began together, both read all 16 into
 * memory, and this read 3. `npm run bench -- bodies` shows what a flood costs other callers.
 */
import { pipeline, type Readable, Transform } from 'node:stream';
import { setImmediate as nextRound, setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { BusyError } from '../../../shared/runtime/errors.js';
import { isRead } from '../access/browsers.js';

/** The bytes of all bodies from their request's arrival to its answer. Each takes a few times that in memory. */
export const BUDGET_BYTES = 40 * 2 ** 20;
/** The same for shops' deliveries. Anyone can send one, so they take no room from callers with a key. */
const HOOK_BUDGET_BYTES = 20 * 2 ** 20;
/** What a request costs besides its body. */
const OVERHEAD_BYTES = 4096;
/** Past this, a body of unknown length counts as its route's largest, or many would crowd each other out half read. */
const SMALL_BYTES = 256 * 1024;
const TURN_MS = 10;

const busy = (): BusyError => new BusyError('Too many bodies are under way; send this one again shortly');

/** Bytes shared out among requests. */
class Budget {
  readonly #claims = new WeakMap<FastifyRequest, number>();
  #free: number;

  constructor(bytes: number) {
    this.#free = bytes;
  }

  admit(request: FastifyRequest, bodyBytes: number): boolean {
    this.#claims.set(request, 0);
    return this.claim(request, bodyBytes);
  }

  /** Sets an admitted request's share. It may take half of what is free, so large bodies leave room for small ones. */
  claim(request: FastifyRequest, bodyBytes: number): boolean {
    const [held, wanted] = [this.#claims.get(request), bodyBytes + OVERHEAD_BYTES];
    if (held === undefined || (wanted > held && 2 * wanted > this.#free + held)) return false;
    this.#free += held - wanted;
    this.#claims.set(request, wanted);
    return true;
  }

  release(request: FastifyRequest): void {
    this.#free += this.#claims.get(request) ?? 0;
    this.#claims.delete(request);
  }
}

let lastDrop = Promise.resolve();

/** Refused bodies share one chunk per turn of the event loop. Node would read megabytes of each in every turn. */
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
function metered(budget: Budget, request: FastifyRequest, payload: Readable): Readable {
  let [bytes, fits] = [0, true];
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      bytes += chunk.length;
      fits &&= budget.claim(request, bytes > SMALL_BYTES ? request.routeOptions.bodyLimit : bytes);
      if (fits) done(null, chunk);
      else dropChunk().then(() => done());
    },
    flush: (done) => done(fits && budget.claim(request, bytes) ? null : busy()),
  });
  return pipeline(payload, meter, () => {});
}

/** Bounds the bodies in flight on every route, and answers the excess with 429 without keeping it. */
export function boundBodies(app: FastifyInstance): void {
  const [api, hooks] = [new Budget(BUDGET_BYTES), new Budget(HOOK_BUDGET_BYTES)];
  const budgetOf = ({ routeOptions }: FastifyRequest): Budget =>
    routeOptions.url?.startsWith('/hooks/') ? hooks : api;
  app.addHook('preParsing', (request, reply, payload, done) => {
    const length = Number(request.headers['content-length'] ?? 0);
    const chunked = request.headers['transfer-encoding'] !== undefined;
    // A body over its route's limit is refused unread, with 413.
    if (!chunked && (length === 0 || length > request.routeOptions.bodyLimit)) return done();
    const budget = budgetOf(request);
    if (!budget.admit(request, length)) {
      if (reply.raw.shouldKeepAlive) return done(busy());
      // The answer will close this connection, and a caller who is still writing then sees only a reset.
      return void discard(payload).then(() => done(busy()));
    }
    if (!chunked) return done();
    const body = metered(budget, request, payload);
    // Node discards a body that was answered unread only if nothing is piped from it.
    reply.raw.once('finish', () => body.resume());
    done(null, body);
  });
  // Not when the caller hangs up: the work on a body that has arrived goes on.
  app.addHook('onSend', (request, _reply, payload, done) => {
    budgetOf(request).release(request);
    const untouched = request.raw.readableFlowing === null;
    if (untouched && !isRead(request)) void discard(request.raw);
    done(null, payload);
  });
}

let spentMs = 0;
let rest: Promise<void> | undefined;

/**
 * Runs a short piece of synchronous work, such as parsing. After every 10 ms of such work, all of it waits half as
 * long. Yielding once would not do: Node accepts one connection per turn of the event loop, so a health check that
 * is queued behind many uploads needs many quick turns.
 */
export async function inTurn<T>(work: () => T): Promise<T> {
  while (spentMs >= TURN_MS) {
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
