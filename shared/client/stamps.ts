/** How far ahead of the clock the one sequence of stamps may run: enough for a full job. */
const MAX_LEAD_MS = 1000;
/** A few events about one subject run a little further ahead than the sequence. */
const SLACK_MS = 10;

/**
 * Times for events that state none. They increase strictly, so the order of sending decides between two
 * events. Past 1,000 events a second that would run ever further ahead of the clock, so beyond a small lead
 * they increase strictly only within a subject, which is all that the rules compare.
 */
export class Stamps {
  #latest = 0;
  /** Subjects whose last stamp the sequence has not passed yet. */
  readonly #ahead = new Map<string, number>();

  next(subject: () => string, now: number): number {
    const hasRoom = this.#latest < now + MAX_LEAD_MS;
    if (hasRoom) {
      this.#latest = Math.max(now, this.#latest + 1);
      for (const [key, stamp] of this.#ahead) if (stamp < this.#latest) this.#ahead.delete(key);
      if (this.#ahead.size === 0) return this.#latest;
    }
    const key = subject();
    const stamp = Math.max(hasRoom ? this.#latest : this.#latest + 1, (this.#ahead.get(key) ?? 0) + 1);
    this.#ahead.set(key, stamp);
    return stamp;
  }

  /** How long until the clock has passed the sequence, so that another producer's stamps are later. */
  leadMs(now: number): number {
    return Math.min(Math.max(0, this.#latest + SLACK_MS - now), MAX_LEAD_MS + SLACK_MS);
  }
}
