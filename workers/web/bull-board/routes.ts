import { createBullBoard } from '@bull-board/api';
import { FastifyAdapter } from '@bull-board/fastify';
import { retryFailed } from '../../../shared/operations/mend.js';
import { QUEUE_NAMES } from '../../../shared/queues.js';
import { dataBytes } from '../../../shared/runtime/bullmq/job-text.js';
import { messageOf, UnavailableError } from '../../../shared/runtime/errors.js';
import { isOutage } from '../../../shared/runtime/redis/outage.js';
import type { Store } from '../../../shared/runtime/redis/store.js';
import { INLINE_STYLES } from '../access/browsers.js';
import { statusOf } from '../http/errors.js';
import type { Routes } from '../http/routes.js';
import { SafeAdapter } from './adapter.js';
import { READ_BYTES } from './queue.js';

const WEB_FONTS = /<link href="https:[^>]*>/g;

type Params = Partial<Record<'queueName' | 'queueStatus' | 'jobId', string>>;

/** Takes the place of those of Bull Board's handlers that an adapter cannot mend. */
async function ownAnswer(store: Store, route: string, params: Params): Promise<object | undefined> {
  const { queueName: queue = '', queueStatus: state, jobId = '' } = params;
  if (!QUEUE_NAMES.includes(queue)) return undefined;
  // Its own takes the newest hundred again and again, and stops once those are all jobs that failed anew.
  if (route.endsWith('/retry/:queueStatus') && (state === 'failed' || state === 'completed')) {
    return { retried: await retryFailed(store, { queue, state }), skipped: 0 };
  }
  // Its own reads the job's data, however large.
  if (route.endsWith('/flow') && (await dataBytes(store, queue, jobId)) > READ_BYTES) {
    return { nodeId: jobId, isFlowNode: false, flowRoot: null };
  }
  return undefined;
}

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

  app.addHook('preHandler', async ({ routeOptions: { url = '' }, params }, reply) => {
    if (!url.startsWith('/board/api/')) return;
    const answer = await store.use(() => ownAnswer(store, url, params as Params));
    if (answer) return reply.send(answer);
  });
  app.addHook('onSend', async (_, reply, payload) => {
    const isPage = typeof payload === 'string' && `${reply.getHeader('content-type')}`.includes('html');
    if (!isPage) return payload;
    reply.headers(INLINE_STYLES);
    return payload.replace(WEB_FONTS, '');
  });
  await app.register(server.registerPlugin(), { prefix: '/board' });
};
