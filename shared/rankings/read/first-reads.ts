import { BusyError } from '../../runtime/errors.js';

const PER_SELLER = 6;
const IN_ALL = 24;
/** A payer may use this much of Redis's time at once, and after that a share of it. */
const BURST_MS = { seller: 4000, storefront: 250 };
const SHARE = 0.2;
const MAX_DEBTORS = 10_000;

export type Pool = keyof typeof BURST_MS;

/** Keeps first reads, which add a period up, from taking Redis away from other sellers. */
export class FirstReads {
  /** By seller and view: the readers that wait for it. */
  readonly #underWay = new Map<string, Map<string, number>>();
  #count = 0;
  /** By payer: when its share will have paid for the time that it used. */
  readonly #paidAt = new Map<string, number>();
  #lastStep: Promise<unknown> = Promise.resolve();

  constructor(private readonly pool: Pool = 'seller') {}

  /** Strangers pay together, so that asking about more sellers gets them no more time. */
  #payer(sellerId: string): string {
    return this.pool === 'storefront' ? '' : sellerId;
  }

  /** Joins or starts a first read, and gives the function that leaves it. */
  enter(sellerId: string, viewId: string): () => void {
    const views = this.#underWay.get(sellerId) ?? new Map<string, number>();
    if (!views.has(viewId)) {
      if (views.size >= PER_SELLER || this.#count >= IN_ALL) {
        const whose = views.size >= PER_SELLER ? 'of this seller ' : '';
        throw new BusyError(`Too many periods ${whose}are being added up at once; ask again shortly`);
      }
      this.#count++;
    }
    this.#underWay.set(sellerId, views.set(viewId, (views.get(viewId) ?? 0) + 1));
    return () => {
      const left = (views.get(viewId) ?? 1) - 1;
      if (left > 0) return void views.set(viewId, left);
      views.delete(viewId);
      this.#count--;
      if (views.size === 0) this.#underWay.delete(sellerId);
    };
  }

  /** Steps run one at a time, so any other command waits for one at most. */
  inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#lastStep.then(step);
    this.#lastStep = result.catch(() => {});
    return result;
  }

  charge(sellerId: string, redisMs: number, now: number): void {
    if (redisMs === 0) return;
    if (this.#paidAt.size >= MAX_DEBTORS) {
      for (const [id, paidAt] of this.#paidAt) if (paidAt < now) this.#paidAt.delete(id);
    }
    const payer = this.#payer(sellerId);
    this.#paidAt.set(payer, Math.max(now, this.#paidAt.get(payer) ?? 0) + redisMs / SHARE);
  }

  /** How long the seller's next step must wait. */
  delayMs(sellerId: string, now: number): number {
    return Math.max(0, (this.#paidAt.get(this.#payer(sellerId)) ?? 0) - now - BURST_MS[this.pool] / SHARE);
  }
}
