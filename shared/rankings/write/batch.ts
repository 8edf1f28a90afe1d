import { type Outcome, retry } from '../../runtime/jobs/job.js';
import type { OrderEvent } from '../events.js';
import { recordField } from '../keys.js';
import { closeUpTo } from '../sellers/gaps.js';
import type { Change, Part, Terms } from './call.js';
import { Draft } from './draft.js';

/** A try is lost only to another worker changing the same order, so running out means a storm. */
const MAX_TRIES = 50;
/** Order lines in one script call, which bounds how long it holds Redis. One order is never split. */
const LINES_PER_CALL = 200;
/** What a part costs beyond its lines: the seller's settings, checks and totals. */
const LINES_PER_PART = 5;

/** A long record costs Redis time even when few of its lines change. */
const linesIn = ({ effects, record }: Change): number => Math.max(1, effects.length, record.length / 200);

/** A part, with the draft behind each of its changes. */
export interface DraftedPart extends Part {
  drafts: Draft[];
}

/** A batch of order events on its way through the writer: grouped by seller and order, and cut into calls. */
export class Batch {
  readonly outcomes: Outcome[];
  readonly sellerIds: string[];
  /** Sellers that may be new to Redis, and have just been put in the list of sellers. */
  readonly registered = new Set<string>();
  readonly changed = new Set<string>();
  /** Orders that have both a purchase and a refund or cancel. */
  readonly matched: Draft[] = [];
  /** The records that were read beforehand, by the position of a refund or cancel. */
  readonly stored = new Map<number, string>();
  /** Positions in the batch, by seller. Drafts are made as late as possible, so that they are soon garbage. */
  readonly #sellers: Iterator<number[]>;
  /** Taken from the end. */
  readonly #drafts: Draft[] = [];

  /** Days that ended before the instant `cutoff` are closed. */
  constructor(
    private readonly events: OrderEvent[],
    private readonly cutoff: number | undefined,
  ) {
    this.outcomes = new Array(events.length).fill(retry('the order kept being changed by other workers'));
    const sellers = new Map<string, number[]>();
    events.forEach(({ sellerId }, position) => {
      if (!sellers.get(sellerId)?.push(position)) sellers.set(sellerId, [position]);
    });
    this.sellerIds = [...sellers.keys()];
    this.#sellers = sellers.values();
  }

  /** The parts of the next call; none when all is written. A script on Cluster may touch only one seller. */
  nextCall(termsOf: (sellerId: string) => Terms, oneSeller: boolean): DraftedPart[] {
    const parts: DraftedPart[] = [];
    let lines = 0;
    for (let draft = this.#peek(); draft; draft = this.#peek()) {
      const { sellerId } = draft;
      const last = parts.at(-1);
      if (last && last.sellerId !== sellerId && oneSeller) break;
      const joins = last?.sellerId === sellerId && !draft.alone && !last.drafts[0]?.alone;
      const part = joins ? last : this.#newPart(sellerId, termsOf(sellerId));
      const change = draft.change(part);
      lines += linesIn(change) + (last && !joins ? LINES_PER_PART : 0);
      if (last && lines > LINES_PER_CALL) break;

      if (!joins) parts.push(part);
      part.changes.push(change);
      part.drafts.push(draft);
      draft.addNames(part);
      this.#drafts.pop();
    }
    return parts;
  }

  #newPart(sellerId: string, terms: Terms): DraftedPart {
    return {
      sellerId,
      terms,
      currency: terms.currency,
      gaps: closeUpTo(terms.gaps, terms.zone, this.cutoff),
      registered: this.registered.has(sellerId),
      changes: [],
      names: undefined,
      drafts: [],
    };
  }

  #peek(): Draft | undefined {
    if (this.#drafts.length === 0) this.#draftNextSeller();
    return this.#drafts.at(-1);
  }

  #draftNextSeller(): void {
    const drafts = new Map<string, Draft>();
    for (const position of this.#sellers.next().value ?? []) {
      const event = this.events[position] as OrderEvent;
      const field =
        event.type === 'credit' ? recordField('credit', event.creditId) : recordField('order', event.orderId);
      let draft = drafts.get(field);
      if (draft) draft.add(event, position);
      else {
        draft = new Draft(field, event, position);
        drafts.set(field, draft);
      }
      if (event.type !== 'purchase') draft.stored = this.stored.get(position) ?? draft.stored;
    }
    for (const draft of drafts.values()) this.#drafts.push(draft);
    this.#drafts.reverse();
  }

  /** Puts orders back, to be next. */
  again(drafts: Draft[]): void {
    for (const draft of drafts.toReversed()) if (++draft.tries < MAX_TRIES) this.#drafts.push(draft);
  }

  /** Records the outcomes of a draft whose record is stored: by this call, or as a `repeat` by an earlier one. */
  settle(draft: Draft, repeat: boolean): void {
    if (draft.matched) this.matched.push(draft);
    draft.positions.forEach((position, index) => {
      const outcome = draft.outcomes[index] as Outcome;
      this.outcomes[position] =
        repeat && outcome.kind === 'applied' ? { ...outcome, kind: 'repeat' } : outcome;
      if (!repeat && outcome.kind === 'applied') this.changed.add(draft.sellerId);
    });
  }

  /** Gives one outcome to all the events of drafts that could not be written. */
  refuse(drafts: Draft[], outcome: Outcome): void {
    for (const { positions } of drafts) for (const position of positions) this.outcomes[position] = outcome;
  }
}
