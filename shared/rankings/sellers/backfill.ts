import type { Store } from '../../runtime/redis/store.js';

// To be deleted once `status` no longer asks.
export type BackfillState = {
  capabilities: string[];
  sellersDone: number;
  sellers: number;
  fault: string | null;
};
export const readBackfill = async (_store: Store): Promise<BackfillState | null> => null;
