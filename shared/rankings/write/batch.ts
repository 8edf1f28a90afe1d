import { type Outcome, retry } from '../../runtime/job.js';
import type { OrderEvent } from '../events.js';
import { recordField } from '../keys.js';
import { Draft } from './draft.js';

/** A try is lost only to another worker changing the same order, so running out means a storm. */
const MAX_TRIES = 50;

/** A batch of order events on its way through the writer. It hands out orders seller by seller. */
export class Batch {
  readonly outcomes: Outcome[];
  readonly changed = new Set<string>();
  readonly sellerIds: string[];
  /** Sellers that may be new to Redis, and have just been listed for the retention sweep. */
  readonly registered = new Set<string>();
  /** Positions in the batch, by seller. Drafts are made as late as possible, so that they are soon garbage. */
  readonly #sellers: Iterator<number[]>;
  /** Taken from the end. */
  readonly #drafts: Draft[] = [];

  constructor(private readonly events: OrderEvent[]) {
    this.outcomes = new Array(events.length).fill(retry('the order kept being changed by other workers'));
    const sellers = new Map<string, number[]>();
    events.forEach(({ sellerId }, position) => {
      if (!sellers.get(sellerId)?.push(position)) sellers.set(sellerId, [position]);
    });
    this.sellerIds = [...sellers.keys()];
    this.#sellers = sellers.values();
  }

  /** The next order to write, if any is left. It stays next until `advance` is called. */
  peek(): Draft | undefined {
    if (this.#drafts.length === 0) this.#draftNextSeller();
    return this.#drafts.at(-1);
  }

  advance(): void {
    this.#drafts.pop();
  }

  #draftNextSeller(): void {
    const drafts = new Map<string, Draft>();
    for (const position of this.#sellers.next().value ?? []) {
      const event = this.events[position] as OrderEvent;
      const field =
        event.type === 'credit' ? recordField('credit', event.creditId) : recordField('order', event.orderId);
      const draft = drafts.get(field);
      if (draft) draft.add(event, position);
      else drafts.set(field, new Draft(field, event, position));
    }
    for (const draft of drafts.values()) this.#drafts.push(draft);
    this.#drafts.reverse();
  }

  /** Puts orders back, to be next. */
  again(drafts: Draft[]): void {
    for (const draft of drafts.toReversed()) if (++draft.tries < MAX_TRIES) this.#drafts.push(draft);
  }

  /** Records a draft's outcomes; `instead` replaces those that count on its having been written. */
  settle({ sellerId, positions, outcomes }: Draft, instead?: Outcome): void {
    positions.forEach((position, index) => {
      const outcome = outcomes[index] as Outcome;
      const replaced = instead && (instead.kind === 'rejected' || outcome.kind === 'applied');
      this.outcomes[position] = replaced ? instead : outcome;
      if (!instead && outcome.kind === 'applied') this.changed.add(sellerId);
    });
  }
}
