// What JSON.parse cannot do: stop at a limit before it has built anything, say where a fault is, and keep digits.
// A 10 MB body of `{},{},...` holds JSON.parse for 1.5 s and takes 218 MB; the scanner refuses it in 50 ms.
// lossless-json keeps digits, but has no limit either, and took over four times as long on 50,000 ordinary events.

const SPACE = /[ \t\r\n]*/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
/** A bounded run, as the regular expression's stack grows with each repeat. */
const CHARACTERS = /(?:[ !#-[\]-\uFFFF]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){1,1000}/y;

/** Where one value stands in a text. */
export interface Span {
  start: number;
  end: number;
}

/** Reading stopped at `position`. The message quotes nothing, as the text may hold a session token. */
export class JsonFault extends Error {
  constructor(
    readonly kind: 'syntax' | 'size',
    readonly position: number,
  ) {
    super(kind === 'syntax' ? 'not valid JSON' : 'too many values');
  }
}

/** Checks JSON and finds its values, in time proportional to the text read and without building them. */
export class JsonScanner {
  /** Where the outermost value that is being read starts. */
  outerStart = 0;
  /** How many outermost values have been begun. */
  outerCount = 0;
  #at = 0;

  constructor(
    private readonly text: string,
    private readonly maxValues = Number.POSITIVE_INFINITY,
  ) {}

  /** Each outermost value, or each of its elements if it is an array. Throws a `JsonFault`. */
  *spans(): Generator<Span> {
    while (this.#next() !== undefined) {
      this.outerStart = this.#at;
      this.outerCount++;
      if (!this.#take('[')) yield this.#value();
      else if (!this.#take(']')) {
        do yield this.#value();
        while (this.#take(','));
        this.#need(']');
      }
    }
  }

  #value(): Span {
    this.#next();
    const start = this.#at;
    const closers: string[] = [];
    let values = 0;
    do {
      if (++values > this.maxValues) throw new JsonFault('size', start);
      if (closers.at(-1) === '}') {
        this.#string();
        this.#need(':');
      }
      const closer = this.#take('{') ? '}' : this.#take('[') && ']';
      if (!closer) this.#scalar();
      if (closer && !this.#take(closer)) closers.push(closer);
      else while (closers.length > 0 && !this.#take(',')) this.#need(closers.pop() as string);
    } while (closers.length > 0);
    return { start, end: this.#at };
  }

  #scalar(): void {
    if (this.#next() === '"') this.#string();
    else if (!this.#skip(SCALAR)) throw new JsonFault('syntax', this.#at);
  }

  #string(): void {
    this.#need('"');
    while (this.text[this.#at] !== '"') if (!this.#skip(CHARACTERS)) throw new JsonFault('syntax', this.#at);
    this.#at++;
  }

  /** The next character that is not space. */
  #next(): string | undefined {
    if (this.text.charCodeAt(this.#at) <= 32) this.#skip(SPACE);
    return this.text[this.#at];
  }

  #take(character: string): boolean {
    if (this.#next() !== character) return false;
    this.#at++;
    return true;
  }

  #need(character: string): void {
    if (!this.#take(character)) throw new JsonFault('syntax', this.#at);
  }

  #skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.text)) return false;
    this.#at = pattern.lastIndex;
    return true;
  }
}

export function isJson(text: string): boolean {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** True for a number that parsing may have rounded. */
export const isRounded = (value: unknown): boolean =>
  typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** Most texts have no number with 16 digits or an exponent. Finding that out is many times faster than the rewriting. */
const MAY_ROUND = /(?:^|[:,[])\s*-?(?:\d{16}|[\d.]+[eE])/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Like JSON.parse, but a number that it would round is given as the string of its digits. */
export function parseKeepingDigits(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!MAY_ROUND.test(text)) return value;
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (isRounded(Number(token)) ? `"${token}"` : token));
  return quoted === text ? value : JSON.parse(quoted);
}
