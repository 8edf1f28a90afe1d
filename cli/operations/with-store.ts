import { checkFormat } from '../../shared/runtime/format.js';
import type { Store } from '../../shared/runtime/store.js';
import { connected } from '../connect.js';

/** Runs a command's work on the store. Under the wrong key names it would see, and pause, empty queues. */
export function withStore(work: (store: Store) => Promise<void>): Promise<void> {
  return connected(async ({ store }) => {
    await store.use(() => checkFormat(store, false));
    await work(store);
  });
}
