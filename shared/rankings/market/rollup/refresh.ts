import { messageOf } from '../../../runtime/errors.js';
import type { Logger } from '../../../runtime/process/log.js';
import { isOutage } from '../../../runtime/redis/outage.js';
import type { Store } from '../../../runtime/redis/store.js';
import { allEnded, loadSeller } from './load.js';
import type { Market } from './market.js';
import { newsOf, type Reply, readReplies } from './news.js';
import type { SellerCopy } from './seller.js';

const SELLERS_PER_CALL = 25;
const CALLS_AT_ONCE = { standalone: 2, cluster: 32 };
const LOADS_AT_ONCE = 2;
const LOAD_ATTEMPTS = 2;

export interface Refresh {
  store: Store;
  log: Logger;
  market: Market;
  signal: AbortSignal;
  /** No load begins after this long of loading. */
  loadingMs: number;
}

/** Runs `step` in several loops until the list, which it shortens, is empty or the time is up. */
async function workOff(
  list: unknown[],
  loops: number,
  step: () => Promise<void>,
  withinMs = Infinity,
): Promise<void> {
  const until = performance.now() + withinMs;
  const loop = async (): Promise<void> => {
    while (list.length > 0 && performance.now() < until) await step();
  };
  await allEnded(Array.from({ length: Math.min(loops, list.length) }, loop));
}

/** False if the seller must be loaded again, which also finds out whether it is gone or damaged. */
async function follow(market: Market, seller: SellerCopy, reply: Reply): Promise<boolean> {
  if (reply.gone || reply.stale) return false;
  try {
    await market.apply(seller, newsOf(seller, reply, false));
    return true;
  } catch {
    return false;
  }
}

async function load({ store, log, market, signal }: Refresh, sellerId: string): Promise<void> {
  try {
    for (let attempt = 1; attempt <= LOAD_ATTEMPTS; attempt++) {
      const outcome = await store.read(() => loadSeller(store, market, sellerId, signal));
      if (outcome === 'gone') await market.remove(sellerId);
      if (outcome !== 'stale') return;
    }
    await market.remove(sellerId, { why: 'filling', reason: 'it is being rewritten' });
  } catch (error) {
    if (isOutage(error) || signal.aborted) throw error;
    const reason = messageOf(error);
    if (market.absent.get(sellerId)?.why !== 'damaged')
      log.error({ sellerId, reason }, 'the market leaves out a seller');
    await market.remove(sellerId, { why: 'damaged', reason });
  }
}

/**
 * Brings the market up to all that was written to these sellers before the call, or notes a seller as absent. Loads go
 * in the order given. The result is the sellers whose load had to wait, which are left as they were.
 */
export async function refresh(context: Refresh, sellerIds: Set<string>): Promise<string[]> {
  const { store, market, loadingMs } = context;
  const behind = [...sellerIds].flatMap((sellerId) => market.sellers.get(sellerId) ?? []);
  const stale = new Set<string>();

  await workOff(behind, CALLS_AT_ONCE[store.isCluster ? 'cluster' : 'standalone'], async () => {
    const sellers = behind.splice(store.isCluster ? -1 : -SELLERS_PER_CALL);
    const replies = await readReplies(store, sellers, false);
    for (const [n, seller] of sellers.entries()) {
      const reply = replies[n];
      if (reply && !(await follow(market, seller, reply))) stale.add(seller.id);
      else if (!reply || reply.more) behind.push(seller);
    }
  });
  const toLoad = [...sellerIds].filter((id) => stale.has(id) || !market.sellers.has(id)).reverse();
  await workOff(toLoad, LOADS_AT_ONCE, () => load(context, toLoad.pop() as string), loadingMs);
  return toLoad.reverse();
}
