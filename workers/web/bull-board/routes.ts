import { STATUS_CODES } from 'node:http';
import { createBullBoard } from '@bull-board/api';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyRequest } from 'fastify';
import { retryFailed } from '../../../shared/operations/failed-jobs.js';
import { QUEUE_NAMES } from '../../../shared/queues.js';
import { dataBytes } from '../../../shared/runtime/bullmq/stored.js';
import { messageOf, UnavailableError } from '../../../shared/runtime/errors.js';
import { storeOptions } from '../../../shared/runtime/process/config.js';
import { isOutage } from '../../../shared/runtime/redis/outage.js';
import { Store } from '../../../shared/runtime/redis/store.js';
import { statusOf } from '../http/errors.js';
import { editPages } from '../http/html.js';
import type { Routes } from '../http/routes.js';
import { READ_BYTES, SafeAdapter } from './adapter.js';
import { editJob } from './job-data.js';

const WEB_FONTS = /<link href="https:[^>]*>/g;
/** Built from ../page/bull-board.ts. */
const OWN_SCRIPT = '<script type="module" src="/assets/bull-board.js"></script>';

type Params = Partial<Record<'queueName' | 'queueStatus' | 'jobId', string>>;

/** Answers in place of those of Bull Board's handlers that an adapter cannot fix. Undefined for the others. */
async function ownAnswer(store: Store, request: FastifyRequest): Promise<object | undefined> {
  const route = request.routeOptions.url ?? '';
  const { queueName: queue = '', queueStatus: state, jobId = '' } = request.params as Params;
  if (!QUEUE_NAMES.includes(queue)) return undefined;
  // Bull Board would retry the newest hundred again and again, and stop once those had all failed anew.
  if (route.endsWith('/retry/:queueStatus') && (state === 'failed' || state === 'completed')) {
    return { retried: await retryFailed(store, { queue, state }), skipped: 0 };
  }
  // It would save an edit whatever state the job is in.
  if (route.endsWith('/update-data')) {
    await editJob(store, queue, jobId, (request.body as { jobData?: unknown } | undefined)?.jobData);
    return {};
  }
  // It would read the job's data, however large.
  if (route.endsWith('/flow') && (await dataBytes(store, queue, jobId)) > READ_BYTES) {
    return { nodeId: jobId, isFlowNode: false, flowRoot: null };
  }
  return undefined;
}

export const bullBoardRoutes: Routes = async (app, { store, config }) => {
  // Workers keep writing past `maxmemory`, so the buttons that stop them or free memory must work there too.
  const ownStore = new Store(storeOptions(config));
  ownStore.ignoreMaxmemory();
  app.addHook('onClose', async () => ownStore.close());

  const server = new FastifyAdapter();
  createBullBoard({
    serverAdapter: server,
    queues: QUEUE_NAMES.map((name) => new SafeAdapter(ownStore, store.queue(name))),
    options: {
      uiConfig: { boardTitle: 'ordertally', hideDocsLink: true, miscLinks: [{ text: 'Sellers', url: '/' }] },
    },
  });
  server.setErrorHandler((error) => {
    const [status, message] =
      isOutage(error) && !(error instanceof UnavailableError)
        ? [503, `Redis at ${store.address.label} is unavailable: ${messageOf(error)}`]
        : [statusOf(error), error.message];
    // Bull Board's types list only the statuses and headlines that it gives itself.
    return { status, body: { error: STATUS_CODES[status], message } } as never;
  });

  app.addHook('preHandler', async (request, reply) => {
    if (!request.routeOptions.url?.startsWith('/board/api/')) return;
    const answer = await ownStore.use(() => ownAnswer(ownStore, request));
    if (answer) return reply.send(answer);
  });
  editPages(app, (html) => html.replace(WEB_FONTS, '').replace('</head>', `${OWN_SCRIPT}</head>`));
  await app.register(server.registerPlugin(), { prefix: '/board' });
};
