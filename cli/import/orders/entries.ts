import type { Event } from '../../../shared/queues.js';
import { writeEntry } from '../../../shared/rankings/catalogue/entry.js';
import { type EntryEvent, MAX_CATEGORIES } from '../../../shared/rankings/events.js';
import { byBytes } from '../../../shared/runtime/events/fields.js';
import type { Row } from '../files/table.js';
import type { Report } from '../report.js';
import { Fault, isBlank } from '../values/cells.js';
import type { Tally } from './tally.js';

type Entry = Omit<EntryEvent, 'queuedAt'>;

function readDetails(row: Row): { parentId: string | undefined; categories: string[] } | Fault {
  const parentId = row.get('parent') === '' ? undefined : row.id('parent');
  if (parentId instanceof Fault) return parentId;
  const [categories, separator] = [new Set<string>(), row.table.options.categorySeparator];
  for (const slot of row.table.slots('category')) {
    const cell = row.at(slot);
    const parts =
      separator && typeof cell === 'string' ? cell.split(separator).map((part) => part.trim()) : [cell];
    for (const category of parts
      .filter((part) => !isBlank(part))
      .map((part) => row.id('category', slot, part))) {
      if (category instanceof Fault) return category;
      if (categories.add(category).size > MAX_CATEGORIES)
        return row.fault('category', `takes its product past ${MAX_CATEGORIES} categories`, slot);
    }
  }
  return { parentId, categories: [...categories] };
}

/** The workers' own rule, so that files give the same result in one call as in several. */
const beats = (a: Entry, b: Entry): boolean =>
  (a.occurredAt - b.occurredAt || byBytes(writeEntry(a), writeEntry(b))) > 0;

/** Each product's parent and categories, as its latest order has them. Names are left to the purchases. */
export class Entries {
  readonly #latest = new Map<string, [Entry, place: string]>();

  constructor(private readonly report: Report) {}

  add(sellerId: string, { lines, time }: Tally): void {
    for (const { row, productId } of lines) {
      const details = readDetails(row);
      if (details instanceof Fault) {
        this.report.warned(row.place, `${details.reason}; the row counts, but gives its product no details`);
      } else if (details.parentId !== undefined || details.categories.length > 0) {
        const entry: Entry = {
          type: 'product.set',
          sellerId,
          productId,
          occurredAt: time,
          ...details,
          implied: true,
        };
        const key = `${sellerId}\0${productId}`;
        const [known] = this.#latest.get(key) ?? [];
        if (!known || beats(entry, known)) this.#latest.set(key, [entry, row.place]);
      }
    }
  }

  /** Call it after the last order. */
  events(): [Event, place: string][] {
    this.report.counts.Products = this.#latest.size;
    const dated = (entry: Entry): Event => ({
      ...entry,
      occurredAt: new Date(entry.occurredAt).toISOString(),
    });
    return Array.from(this.#latest.values(), ([entry, place]) => [dated(entry), place]);
  }
}
