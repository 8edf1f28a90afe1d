/** Server-sent events that tell a reader when to read a seller's or the market's figures again. */
import type { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fastifySSE, type SSEReplyInterface } from '@fastify/sse';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Feed } from '../../../shared/client/feed.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { type PathIds, paramsOf } from '../http/input.js';
import { HttpError, type Routes } from '../http/routes.js';

const MAX_STREAMS = 5000;
/** So that one seller cannot take them all. */
export const MAX_LINK_STREAMS = 50;
const PAUSE_MS = 250;
/** The seller's page takes two missed heartbeats for a dead connection. */
const HEARTBEAT_MS = 5000;

const STREAMS = [
  ['/v1/sellers/:id/stream', 'rankings', "Server-sent events when a seller's rankings change"],
  ['/v1/market/stream', 'market', "Server-sent events when the market's answers change"],
] as const;

const messages = {
  description: '`ready` once listening, then `change`; read the ranking after either',
  content: { 'text/event-stream': { schema: z.string() } },
};

/** Gives a function to call on each change. One message is under way at a time, so a slow reader costs no memory. */
function notifier(sse: SSEReplyInterface, data: object): () => void {
  let [due, sending] = [false, false];
  async function send(): Promise<void> {
    sending = true;
    while (due && sse.isConnected) {
      due = false;
      await sse.send({ event: 'change', data });
      await sleep(PAUSE_MS);
    }
    sending = false;
  }
  return () => {
    due = true;
    if (!sending) send().catch(() => sse.close());
  };
}

/** Calls the listener once for each lost connection, and not for each attempt to get it back. */
function onBreak(connection: EventEmitter & { status: string }, listener: () => void): void {
  const watch = (): void => void connection.once('close', listener);
  connection.on('ready', watch);
  if (connection.status === 'ready') watch();
}

export const streamRoutes: Routes = async (app, { store, closing }) => {
  await app.register(fastifySSE, { heartbeatInterval: HEARTBEAT_MS });
  const feed = new Feed(store);
  /** Each open stream. `linked` is the seller whose link opened it, and `notify` is set once it is listening. */
  const streams = new Map<SSEReplyInterface, { linked: string | undefined; notify?(): void }>();
  closing.addEventListener('abort', () => {
    for (const sse of streams.keys()) sse.close();
  });
  app.addHook('onClose', async () => feed.close());

  // Silence would look like "nothing has sold". A reader who reads again finds out that Redis is away.
  onBreak(store.redis, () => {
    for (const { notify } of streams.values()) notify?.();
  });

  function checkRoom(linked: string | undefined): void {
    if (streams.size >= MAX_STREAMS || closing.aborted) {
      throw new HttpError(503, 'This process takes no more streams');
    }
    const open = linked ? [...streams.values()].filter((other) => other.linked === linked).length : 0;
    if (open >= MAX_LINK_STREAMS) {
      throw new HttpError(429, `The seller's links have ${MAX_LINK_STREAMS} streams open already`);
    }
  }

  async function stream({ grant, params }: FastifyRequest, reply: FastifyReply): Promise<void> {
    const { sse } = reply;
    const { id: sellerId } = params as Partial<PathIds>;
    const linked = grant?.sellerId;
    checkRoom(linked);
    // The connection ends with the stream; left open, it would hold up a shutdown.
    reply.header('connection', 'close');
    const expiry = grant && setTimeout(() => sse.close(), Math.min(grant.expiresAt - Date.now(), DAY_MS));
    streams.set(sse, { linked });
    sse.onClose(() => {
      streams.delete(sse);
      clearTimeout(expiry);
    });

    const notify = notifier(sse, { sellerId });
    const topic = sellerId ? `seller:${sellerId}` : 'market';
    const unsubscribe = await feed.add(topic, false, { onChange: notify, onResume: notify });
    if (!sse.isConnected || reply.raw.destroyed) {
      await unsubscribe();
      throw new HttpError(503, 'The stream was closed');
    }
    sse.onClose(unsubscribe);
    sse.keepAlive();
    streams.set(sse, { linked, notify });
    await sse.send({ event: 'ready', data: { sellerId }, retry: 1000 });
  }

  for (const [path, tag, summary] of STREAMS) {
    const schema = { summary, tags: [tag], params: paramsOf(path), response: { 200: messages } };
    app.get(path, { schema, sse: 'only', exposeHeadRoute: false }, stream);
  }
};
