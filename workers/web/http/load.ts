import { pipeline, type Readable, Transform } from 'node:stream';
import { setImmediate as nextRound, setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { BusyError } from '../../../shared/runtime/errors.js';
import { isRead } from '../access/browsers.js';

/** The bytes of all bodies from their request's arrival to its answer. Each takes a few times that in memory. */
export const ROOM_BYTES = 40 * 2 ** 20;
/** The same for shops' deliveries. Anyone can send one, so they take no room from callers with a key. */
const HOOK_ROOM_BYTES = 20 * 2 ** 20;
/** What a request costs besides its body. */
const OVERHEAD_BYTES = 4096;
/** Past this, a body of unknown length counts as its route's largest, or many would crowd each other out half read. */
const SMALL_BYTES = 256 * 1024;
const TURN_MS = 10;

const busy = (): BusyError => new BusyError('Too many bodies are under way; send this one again shortly');

class Room {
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

/** One chunk of all refused bodies goes in each round. Node would read megabytes from every one of them. */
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

/** Passes on a body of unknown length while it has room. Otherwise it drops the rest, so that the caller hears why. */
function metered(room: Room, request: FastifyRequest, payload: Readable): Readable {
  let [bytes, fits] = [0, true];
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      bytes += chunk.length;
      fits &&= room.claim(request, bytes > SMALL_BYTES ? request.routeOptions.bodyLimit : bytes);
      if (fits) done(null, chunk);
      else dropChunk().then(() => done());
    },
    flush: (done) => done(fits && room.claim(request, bytes) ? null : busy()),
  });
  return pipeline(payload, meter, () => {});
}

/** Bounds the bodies in flight on every route, and answers the excess with 429 without keeping it. */
export function boundBodies(app: FastifyInstance): void {
  const [apiRoom, hookRoom] = [new Room(ROOM_BYTES), new Room(HOOK_ROOM_BYTES)];
  const roomOf = ({ routeOptions }: FastifyRequest): Room =>
    routeOptions.url?.startsWith('/hooks/') ? hookRoom : apiRoom;
  app.addHook('preParsing', (request, reply, payload, done) => {
    const length = Number(request.headers['content-length'] ?? 0);
    const chunked = request.headers['transfer-encoding'] !== undefined;
    // A body over its route's limit is refused unread, with 413.
    if (!chunked && (length === 0 || length > request.routeOptions.bodyLimit)) return done();
    const room = roomOf(request);
    if (!room.admit(request, length)) {
      if (reply.raw.shouldKeepAlive) return done(busy());
      // The answer will close this connection, and a caller who is still writing then sees only a reset.
      return void discard(payload).then(() => done(busy()));
    }
    if (!chunked) return done();
    const body = metered(room, request, payload);
    // Node discards a body that was answered unread only if nothing is piped from it.
    reply.raw.once('finish', () => body.resume());
    done(null, body);
  });
  // Not when the caller hangs up: the work on a body that has arrived goes on.
  app.addHook('onSend', (request, _reply, payload, done) => {
    roomOf(request).release(request);
    const untouched = request.raw.readableFlowing === null;
    if (untouched && !isRead(request)) void discard(request.raw);
    done(null, payload);
  });
}

let spentMs = 0;
let rest: Promise<void> | undefined;

/**
 * Runs a short piece of work that keeps the processor. After each few milliseconds of such work the process rests
 * for half as long: Node accepts one connection a round, so a single free round would not get a probe past a crowd.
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
