import type { Event } from '../../../shared/queues.js';
import { writeEntry } from '../../../shared/rankings/catalogue/entry.js';
import { type EntryEvent, MAX_CATEGORIES } from '../../../shared/rankings/events.js';
import { byBytes } from '../../../shared/runtime/events/fields.js';
import { placeOf, type Row } from '../files/row-store.js';
import type { Report } from '../report.js';
import { Fault } from '../values/cells.js';
import { faultIn, readId } from './read-line.js';
import type { Tally } from './tally.js';

type Entry = Omit<EntryEvent, 'queuedAt'>;

interface Implied {
  event: Entry;
  place: string;
}

function readCategories(row: Row, separator: string | undefined): string[] | Fault {
  const { layout, ids } = row.table;
  const categories = new Set<string>();
  for (const field of layout.categories) {
    const cell = layout.get(row.cells, field);
    const parts =
      separator && typeof cell === 'string' ? cell.split(separator).map((part) => part.trim()) : [cell];
    for (const part of parts.filter((part) => part !== '')) {
      const category = ids.get(field)?.read(part) as string | Fault;
      if (category instanceof Fault) return faultIn(row, field, category);
      if (categories.add(category).size > MAX_CATEGORIES) {
        return faultIn(row, field, new Fault(`takes its product past ${MAX_CATEGORIES} categories`));
      }
    }
  }
  return [...categories];
}

/** The workers' own rule, so that files give the same entries in one call as in several. */
const beats = (a: Entry, b: Entry): boolean =>
  (a.occurredAt - b.occurredAt || byBytes(writeEntry(a), writeEntry(b))) > 0;

/** Each product's parent and categories, as its latest order has them. Names are left to the purchases. */
export class Entries {
  readonly #latest = new Map<string, Implied>();

  constructor(
    private readonly separator: string | undefined,
    private readonly report: Report,
  ) {}

  add(sellerId: string, { lines, time }: Tally): void {
    for (const { row, productId } of lines) {
      const parentId = row.table.layout.get(row.cells, 'parent') === '' ? undefined : readId(row, 'parent');
      const categories = readCategories(row, this.separator);
      if (parentId instanceof Fault || categories instanceof Fault) {
        const { reason } = parentId instanceof Fault ? parentId : (categories as Fault);
        this.report.warned(placeOf(row), `${reason}; the row counts, but gives its product no entry`);
        continue;
      }
      // Blank cells, as on many returns, say nothing of the product.
      if (parentId === undefined && categories.length === 0) continue;
      const event: Entry = {
        type: 'product.set',
        sellerId,
        productId,
        occurredAt: time,
        parentId,
        categories,
        implied: true,
      };
      const key = `${sellerId}\0${productId}`;
      const known = this.#latest.get(key);
      if (!known || beats(event, known.event)) this.#latest.set(key, { event, place: placeOf(row) });
    }
  }

  /** Call it after the last order. */
  events(): { event: Event; place: string }[] {
    this.report.counts.entries = this.#latest.size;
    return Array.from(this.#latest.values(), ({ event, place }) => ({
      event: { ...event, occurredAt: new Date(event.occurredAt).toISOString() },
      place,
    }));
  }
}
