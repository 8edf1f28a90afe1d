import type { Event } from '../../../shared/queues.js';
import { type DetailsEvent, MAX_CATEGORIES } from '../../../shared/rankings/events.js';
import { writeDetails } from '../../../shared/rankings/products.js';
import { byBytes } from '../../../shared/runtime/events/fields.js';
import { attempt, Fault, type Row } from '../files/table.js';
import type { Report } from '../report.js';
import { isBlank } from '../values/cells.js';
import type { Tally } from './tally.js';

type Details = Omit<DetailsEvent, 'queuedAt'>;

function readDetails(row: Row): { parentId: string | undefined; categories: string[] } {
  const parentId = row.get('parent') === '' ? undefined : row.id('parent');
  const separator = row.table.options.categorySeparator;
  const categories = new Set<string>();
  for (const column of row.table.columns('category')) {
    const cell = row.at(column);
    const parts =
      separator && typeof cell === 'string' ? cell.split(separator).map((part) => part.trim()) : [cell];
    for (const part of parts) {
      if (!isBlank(part)) categories.add(row.id('category', column, part));
      if (categories.size > MAX_CATEGORIES)
        throw row.fault('category', `takes its product past ${MAX_CATEGORIES} categories`, column);
    }
  }
  return { parentId, categories: [...categories] };
}

/** The workers' own rule, so that files give the same result in one call as in several. */
const beats = (a: Details, b: Details): boolean =>
  (a.occurredAt - b.occurredAt || byBytes(writeDetails(a), writeDetails(b))) > 0;

/** Each product's parent and categories, as its latest order has them. Names are left to the purchases. */
export class Products {
  readonly #latest = new Map<string, { details: Details; place: string }>();

  add(sellerId: string, { lines, time: occurredAt }: Tally, report: Report): void {
    for (const { row, productId } of lines) {
      const read = attempt(() => readDetails(row));
      if (read instanceof Fault) {
        report.warned(row.place, `${read.reason}; the row counts, but gives its product no details`);
      } else if (read.parentId !== undefined || read.categories.length > 0) {
        const details: Details = {
          type: 'product.set',
          sellerId,
          productId,
          occurredAt,
          ...read,
          implied: true,
        };
        const key = `${sellerId}\0${productId}`;
        const known = this.#latest.get(key);
        if (!known || beats(details, known.details)) this.#latest.set(key, { details, place: row.place });
        report.counts.Products = this.#latest.size;
      }
    }
  }

  /** Call it after the last order. */
  events(): { event: Event; place: string }[] {
    return Array.from(this.#latest.values(), ({ details, place }) => ({
      event: { ...details, occurredAt: new Date(details.occurredAt).toISOString() },
      place,
    }));
  }
}
