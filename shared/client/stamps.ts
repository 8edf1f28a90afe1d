/** How far ahead of the clock the one sequence of stamps may run. */
const MAX_LEAD_MS = 5000;

/**
 * Times for events that state none. They increase strictly, so the order of sending decides between two
 * events. Past 1,000 events a second that would run ever further ahead of the clock, so beyond a small lead
 * they increase strictly only within a subject, which is all that the rules compare.
 */
export class Stamps {
  #latest = 0;
  #floor = 0;
  readonly #bySubject = new Map<string, number>();

  next(subject: () => string, now: number): number {
    if (this.#latest < now + MAX_LEAD_MS) {
      if (this.#bySubject.size > 0) this.#bySubject.clear();
      this.#latest = Math.max(now, this.#latest + 1);
      this.#floor = this.#latest;
      return this.#latest;
    }
    const key = subject();
    const stamp = (this.#bySubject.get(key) ?? this.#floor) + 1;
    this.#bySubject.set(key, stamp);
    this.#latest = Math.max(this.#latest, stamp);
    return stamp;
  }
}
