import type { Start } from '../shared/runtime/process/process.js';

/** The Procfile's processes. Each is loaded only by the process that runs it. */
export const PROCESSES: Record<string, () => Promise<{ start: Start }>> = {
  web: () => import('./web/index.js'),
  purchase: () => import('./purchase.js'),
  delist: () => import('./delist.js'),
  vote: () => import('./vote.js'),
  session: () => import('./session.js'),
  'session-cleanup': () => import('./session-cleanup.js'),
  'cache-row': () => import('./cache-row.js'),
  shop: () => import('./shop.js'),
  follow: () => import('./follow.js'),
  rollup: () => import('./rollup.js'),
  scheduler: () => import('./scheduler.js'),
};
