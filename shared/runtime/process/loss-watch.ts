import { Cluster, Command } from 'ioredis';
import { describeLoss, LOSS_FIX, lossKey, readLoss } from '../redis/loss.js';
import { script } from '../redis/lua.js';
import type { Store } from '../redis/store.js';
import { type Logger, throttle } from './log.js';

const raiseMark = script<number>(import.meta.url, 'raise-mark');

/** A key on each master, since a Cluster's masters lose their data one by one. */
function markKeys({ redis, keyspace }: Store): string[] {
  if (!(redis instanceof Cluster)) return [keyspace.internal('mark')];
  const unmarked = new Set(redis.slots.flatMap(([master]) => master ?? []));
  const keys: string[] = [];
  // Ends, as the numbers below 110,000 reach every slot.
  for (let tag = 0; unmarked.size > 0; tag++) {
    const key = keyspace.internal(`mark:{${tag}}`);
    const master = redis.slots[new Command('get', [key]).getSlot() as number]?.[0];
    if (master && unmarked.delete(master)) keys.push(key);
  }
  return keys;
}

/**
 * Notices that Redis has gone back in time: flushed, restarted from an older file, or replaced by a replica that
 * lagged. Every process raises the marks and remembers its readings, which only a loss can take a mark below.
 */
export class LossWatch {
  /** A mark stays here when its slot moves, and moves with it. */
  readonly #readings = new Map<string, number>();
  readonly #mayLog = throttle();
  #logged: number | undefined;

  constructor(
    private readonly store: Store,
    private readonly log: Logger,
  ) {}

  async check(): Promise<void> {
    const keys = new Set([...this.#readings.keys(), ...markKeys(this.store)]);
    // All end before the next check starts, and a master that is away hides no other's loss.
    const raised = await Promise.allSettled([...keys].map((key) => this.#raise(key)));
    const noticedAt = await readLoss(this.store);
    if (noticedAt !== null && (this.#mayLog() || noticedAt !== this.#logged)) {
      this.#logged = noticedAt;
      this.log.error(`${describeLoss(noticedAt)}. ${LOSS_FIX}`);
    }
    for (const result of raised) if (result.status === 'rejected') throw result.reason;
  }

  async #raise(key: string): Promise<void> {
    const { store } = this;
    const seen = this.#readings.get(key) ?? 0;
    // A reading counts once the required replicas have it: a failover may drop a write that nobody was promised.
    const reading = await store.write(async () => {
      const raised = await raiseMark(store, [key], [seen, 0]);
      if (raised > 0) return raised;
      await store.forceWrite('SET', lossKey(store), Date.now());
      return raiseMark(store, [key], [seen, 1]);
    });
    this.#readings.set(key, reading);
  }
}
