/** A product's entry is stored in the seller's `:catalogue` hash as "<precedence> <JSON>". The greatest of both wins. */
import type { EntryEvent } from '../events.js';

export interface Entry {
  name?: string | undefined;
  parentId?: string | undefined;
  categories?: string[] | undefined;
  url?: string | undefined;
  imageUrl?: string | undefined;
}

/** Above any time in milliseconds, so that a stated entry beats every implied one. */
const STATED = 1e14;

export function writeEntry(event: Omit<EntryEvent, 'queuedAt'>): string {
  const entry: Entry = {
    name: event.name || undefined,
    parentId: event.parentId ?? undefined,
    categories: event.categories?.length ? [...new Set(event.categories)] : undefined,
    url: event.url ?? undefined,
    imageUrl: event.imageUrl ?? undefined,
  };
  return `${event.occurredAt + (event.implied ? 0 : STATED)} ${JSON.stringify(entry)}`;
}

/** Empty for a product that has none. */
export function readEntry(value: string | false | null | undefined): Entry {
  return value ? JSON.parse(value.slice(value.indexOf(' ') + 1)) : {};
}

export interface Label {
  name: string | null;
  url?: string;
  imageUrl?: string;
}

/** How a row is shown. `soldAs` is the name that purchases gave. */
export function labelOf({ name, url, imageUrl }: Entry, soldAs: string | false | null | undefined): Label {
  return { name: name ?? (soldAs || null), ...(url && { url }), ...(imageUrl && { imageUrl }) };
}
