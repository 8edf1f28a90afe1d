import { inSteps, type Script, script } from './lua.js';
import type { Store } from './store.js';

const EXPORTS_PER_CALL = 150;

/** A script of votes, people, sessions or rows: a table of operations, each of them atomic. See `lua/domain.lua`. */
export class DomainScript {
  readonly #domain: string;
  readonly #script: Script<string>;

  /** Loads `lua/<name>.lua` from beside the calling module. */
  constructor(moduleUrl: string, domain: string, name: string) {
    this.#domain = domain;
    this.#script = script(moduleUrl, name);
  }

  /** `texts` follow in ARGV. They are for values that are too large to escape as JSON. */
  async run<Result>(store: Store, operation: string, params: object, texts: string[] = []): Promise<Result> {
    const base = store.keyspace.group(this.#domain);
    return JSON.parse(await this.#script(store, [base], [operation, JSON.stringify(params), ...texts]));
  }

  /** For an operation that uses `eachItem`: calls it until every item has its answer. */
  each<Answer>(
    store: Store,
    operation: string,
    items: unknown[],
    mostPerCall: number,
    params: object = {},
  ): Promise<Answer[]> {
    return inSteps(items, mostPerCall, (some) => this.run(store, operation, { ...params, items: some }));
  }

  /** Gives what the operation `export` makes of each id that exists, holding one call's entries at a time. */
  async *export<Entry>(store: Store, ids: string[]): AsyncGenerator<Entry> {
    for (let done = 0; done < ids.length; ) {
      const items = ids.slice(done, done + EXPORTS_PER_CALL);
      const entries = await store.read(() => this.run<(Entry | false)[]>(store, 'export', { items }));
      done += entries.length;
      for (const entry of entries) if (entry) yield entry;
    }
  }
}
