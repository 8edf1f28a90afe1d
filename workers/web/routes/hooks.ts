import type { FastifyRequest } from 'fastify';
import { UnavailableError } from '../../../shared/runtime/errors.js';
import { id } from '../../../shared/runtime/events/fields.js';
import { throttle } from '../../../shared/runtime/process/context.js';
import { checkLayout } from '../../../shared/runtime/redis/format.js';
import { type Connection, change, count, readConnection, set } from '../../../shared/shops/connection.js';
import { isSigned, PLATFORMS, receiveDelivery } from '../../../shared/shops/webhooks.js';
import { handleError } from '../http/errors.js';
import { paced } from '../http/load.js';
import { HttpError, type Routes } from '../http/routes.js';

const MAX_BODY_BYTES = 5 * 2 ** 20;
const MAX_PING_BYTES = 64;

/** The same for every cause, so that a caller does not learn who is connected. */
const refused = (): HttpError => new HttpError(401, 'The signature is not that of a connected shop');

/** Where shops deliver. The body's signature is the only credential. */
export const hookRoutes: Routes = async (app, context) => {
  const { store, client, log } = context;
  const mayLog = throttle();
  // Deliveries are taken during a migration too: WooCommerce never repeats one.
  const checked = store.oncePerConnection(async () => void (await checkLayout(store)));
  const connections = new WeakMap<FastifyRequest, Connection>();

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  // Anyone can call these routes, so an error does not give Redis's address.
  app.setErrorHandler((error: Error, request, reply) =>
    handleError(
      error instanceof UnavailableError ? new UnavailableError('Try again shortly') : error,
      request,
      reply,
    ),
  );

  for (const [name, { signatureHeader, topicHeader, testHeader, ping }] of Object.entries(PLATFORMS)) {
    /** Refuses what it can before the body takes up room. */
    async function onRequest(request: FastifyRequest): Promise<void> {
      const length = Number(request.headers['content-length']);
      if (length > MAX_BODY_BYTES) return;
      if (!request.headers[signatureHeader]) {
        if (ping && length <= MAX_PING_BYTES) return;
        throw refused();
      }
      const sellerId = id.safeParse((request.params as { sellerId: string }).sellerId).data;
      const connection =
        sellerId && (await store.use(() => checked().then(() => readConnection(context, sellerId))));
      if (!connection || connection.settings.platform !== name) throw refused();
      connections.set(request, connection);
    }

    const options = { schema: { hide: true }, bodyLimit: MAX_BODY_BYTES, onRequest };
    app.post(`/hooks/${name}/:sellerId`, options, async (request) => {
      const { headers, body = Buffer.alloc(0) } = request as FastifyRequest<{ Body?: Buffer }>;
      const connection = connections.get(request);
      if (!connection && ping?.test(`${body}`)) return {};
      if (!connection) throw refused();
      if (!(await paced(() => isSigned(connection, body, `${headers[signatureHeader]}`)))) {
        // This happens to all deliveries once the shop's secret has changed, so the operator must hear of it.
        const { sellerId } = connection;
        if (mayLog()) log.warn({ sellerId }, "refused a delivery that is not signed with the shop's secret");
        const commands = [count('refused'), set({ lastRefusedAt: Date.now() })];
        await store.write(() => change(store, sellerId, commands)).catch(() => {});
        throw refused();
      }
      const topic = testHeader && headers[testHeader] === 'true' ? null : `${headers[topicHeader]}`;
      await store.write(() => receiveDelivery(connection, topic, body, (events) => client.send(events)));
      return {};
    });
  }
};
