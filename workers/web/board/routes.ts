import { createBullBoard } from '@bull-board/api';
import { FastifyAdapter } from '@bull-board/fastify';
import { QUEUE_NAMES } from '../../../shared/catalogue.js';
import { messageOf, UnavailableError } from '../../../shared/runtime/errors.js';
import { isOutage } from '../../../shared/runtime/outage.js';
import { INLINE_STYLES } from '../access/browsers.js';
import { statusOf } from '../errors.js';
import type { Routes } from '../routes.js';
import { SafeAdapter } from './adapter.js';

const WEB_FONTS = /<link href="https:[^>]*>/g;

export const boardRoutes: Routes = async (app, { store }) => {
  const server = new FastifyAdapter();
  createBullBoard({
    serverAdapter: server,
    queues: QUEUE_NAMES.map((name) => new SafeAdapter(store, name)),
    options: {
      uiConfig: { boardTitle: 'ordertally', hideDocsLink: true, miscLinks: [{ text: 'Sellers', url: '/' }] },
    },
  });
  server.setErrorHandler((error) => {
    const [status, message] =
      isOutage(error) && !(error instanceof UnavailableError)
        ? [503, `Redis at ${store.address.label} is unavailable: ${messageOf(error)}`]
        : [statusOf(error), error.message];
    // The board's type lists only the statuses that it gives itself.
    return { status: status as 500, body: { error: { key: 'ERRORS.INTERNAL_SERVER_ERROR' }, message } };
  });

  app.addHook('preHandler', async (request) => {
    if (request.routeOptions.url?.startsWith('/board/api/')) await store.use(async () => {});
  });
  app.addHook('onSend', async (_, reply, payload) => {
    const isPage = typeof payload === 'string' && `${reply.getHeader('content-type')}`.includes('html');
    if (!isPage) return payload;
    reply.headers(INLINE_STYLES);
    return payload.replace(WEB_FONTS, '');
  });
  await app.register(server.registerPlugin(), { prefix: '/board' });
};
