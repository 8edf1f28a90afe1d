/** How far ahead of the clock the one sequence of stamps may run: enough for a full job. */
const MAX_LEAD_MS = 1000;
/** A few events about one subject run a little further ahead than the sequence. */
const SLACK_MS = 10;
/** In every time zone, midnight falls on a quarter of an hour. */
const QUARTER_MS = 900_000;
/** Kept at the end of each quarter, so that this many events about one subject can still be ordered. */
const RESERVE_MS = 100;

const quarterEnd = (now: number): number => (Math.floor(now / QUARTER_MS) + 1) * QUARTER_MS;

/**
 * Times for events that state none. They increase strictly, so the order of sending decides between two
 * events. Past 1,000 events a second that would run ever further ahead of the clock, so beyond a small lead
 * they increase strictly only within a subject, which is all that the rules compare. No stamp passes the end of
 * the clock's quarter of an hour, since it might then fall on the seller's next day.
 */
export class Stamps {
  #latest = 0;
  /** Subjects whose last stamp the sequence has not passed yet. */
  readonly #ahead = new Map<string, number>();

  next(subject: () => string, now: number): number {
    const end = quarterEnd(now);
    const ceiling = Math.min(now + MAX_LEAD_MS, end - RESERVE_MS);
    const hasRoom = this.#latest < ceiling;
    if (hasRoom) {
      this.#latest = Math.min(ceiling, Math.max(now, this.#latest + 1));
      for (const [key, stamp] of this.#ahead) if (stamp < this.#latest) this.#ahead.delete(key);
      if (this.#ahead.size === 0) return this.#latest;
    }
    const key = subject();
    const earliest = Math.max(hasRoom ? this.#latest : this.#latest + 1, (this.#ahead.get(key) ?? 0) + 1);
    const stamp = Math.min(earliest, end - 1);
    this.#ahead.set(key, stamp);
    return stamp;
  }

  /** How long until the clock has passed the sequence, so that another producer's stamps are later. */
  leadMs(now: number): number {
    const end = quarterEnd(this.#latest);
    const passed = this.#latest + SLACK_MS < end - RESERVE_MS ? this.#latest : end;
    return Math.min(Math.max(0, passed + SLACK_MS - now), MAX_LEAD_MS + RESERVE_MS + 2 * SLACK_MS);
  }
}
