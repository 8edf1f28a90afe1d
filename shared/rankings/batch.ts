import { type Outcome, retry } from '../runtime/job.js';
import { Draft } from './draft.js';
import type { OrderEvent } from './events.js';
import { recordField } from './keys.js';

/** A batch of order events on its way through the writer, grouped by seller and order. */
export class Batch {
  readonly outcomes: Outcome[];
  readonly changed = new Set<string>();
  /** Sellers new to Redis, who are listed for the retention sweep before their first write. */
  readonly registered = new Set<string>();
  pending = new Map<string, Draft[]>();

  constructor(events: OrderEvent[]) {
    this.outcomes = new Array(events.length).fill(retry('the order kept being changed by other workers'));
    const sellers = new Map<string, Map<string, Draft>>();
    for (const [position, event] of events.entries()) {
      const field =
        event.type === 'credit' ? recordField('credit', event.creditId) : recordField('order', event.orderId);
      let drafts = sellers.get(event.sellerId);
      if (!drafts) {
        drafts = new Map();
        sellers.set(event.sellerId, drafts);
      }
      let draft = drafts.get(field);
      if (!draft) {
        draft = new Draft(field);
        drafts.set(field, draft);
      }
      draft.events.push(event);
      draft.positions.push(position);
    }
    for (const [sellerId, drafts] of sellers) this.pending.set(sellerId, [...drafts.values()]);
  }

  takePending(): Map<string, Draft[]> {
    const { pending } = this;
    this.pending = new Map();
    return pending;
  }

  again(sellerId: string, draft: Draft): void {
    const drafts = this.pending.get(sellerId);
    if (drafts) drafts.push(draft);
    else this.pending.set(sellerId, [draft]);
  }

  settle({ positions, outcomes }: Draft, final: (outcome: Outcome) => Outcome): void {
    for (const [index, outcome] of outcomes.entries())
      this.outcomes[positions[index] as number] = final(outcome);
  }
}
