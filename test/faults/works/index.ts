import { listOrders, repair, rezone, uncancel, verify } from './audit.js';
import { eraseJobs, exportAll, mergeAll, restoreAll } from './backup.js';
import { discardJobs, retryJobs, sendAndApply } from './jobs.js';
import { cacheRanking, loadMarket } from './market.js';
import { migrateStore } from './migration.js';
import { cleanSessions, halveViews, postArticle, recountBallots, refreshRows } from './others.js';
import { followAndRead } from './people.js';
import { listUnmatched, purge, retention } from './rankings.js';
import { loadShopHistory, pollShop, readDatabase } from './shops.js';
import type { Work } from './stage.js';

/** Every piece of work that takes several calls to Redis. A feature that adds one adds it here. */
export const WORKS: Record<string, Work> = {
  sendAndApply,
  retryJobs,
  discardJobs,
  retention,
  listUnmatched,
  purge,
  listOrders,
  verify,
  repair,
  uncancel,
  rezone,
  loadMarket,
  cacheRanking,
  postArticle,
  recountBallots,
  followAndRead,
  migrateStore,
  halveViews,
  cleanSessions,
  refreshRows,
  exportAll,
  restoreAll,
  mergeAll,
  eraseJobs,
  loadShopHistory,
  pollShop,
  readDatabase,
};
