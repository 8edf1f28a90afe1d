/** What differs between failures of one kind: quoted text, and words with a digit, such as ids and dates. */
const VARIABLE = /("(?:[^"\\]|\\.)*"|(?<![\w.:%-])[\w.:%-]*\d(?:[\w.:%-]*\w)?)/;
const LONGEST = 500;

/** A failure's reason as fixed text (even positions) around variable parts (odd positions). */
export class ReasonPattern {
  readonly #parts: string[];

  constructor(reason: string) {
    this.#parts = reason.slice(0, LONGEST).split(VARIABLE);
  }

  /** Equal for reasons of one kind. */
  get kind(): string {
    return JSON.stringify(this.#parts.filter((_, index) => index % 2 === 0));
  }

  /** Takes in another reason of the same kind, keeping what the two agree on. */
  widen(other: ReasonPattern): void {
    for (const [index, part] of this.#parts.entries()) {
      if (part !== other.#parts[index]) this.#parts[index] = '*';
    }
  }

  toString(): string {
    return this.#parts.join('');
  }
}

/** Whether a reason contains the text, in any case. `*` is any text, so a group's pattern selects its jobs. */
export function reasonMatches(reason: string, text: string): boolean {
  const lower = reason.toLowerCase();
  let from = 0;
  for (const piece of text.toLowerCase().split('*')) {
    const at = lower.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return true;
}
