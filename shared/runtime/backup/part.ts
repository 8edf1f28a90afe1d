import { z } from 'zod';
import { ConflictError } from '../errors.js';
import type { Store } from '../redis/store.js';

/** A list as Redis gives it, checked without being copied. */
export const texts = z.custom<string[]>(
  (all) => Array.isArray(all) && all.every((value) => typeof value === 'string'),
);

/** What goes into an export. */
export interface Selection {
  /** Only what belongs to this seller. */
  sellerId?: string | undefined;
  sessions?: boolean | undefined;
}

/** One line of an export, small enough to write in one step. Those of one seller, article or user stand together. */
export interface Entry {
  /** Empty for what belongs to the domain as a whole. */
  id: string;
}

export interface Restoring {
  /** Random, and the same whenever this file is restored. Stored with a thing, it shows that the thing came from here. */
  exportId: string;
  /** Whether to merge with what the store has under the same ids. If not, `clashes` has been asked. */
  merge: boolean;
  /** Tells the user of something that could not be merged. */
  warn(message: string): void;
}

/** One domain's share of an export. Its name and its entries are a stored format, which docs/runbook.md describes. */
export interface BackupPart<Own extends Entry = Entry> {
  /** A plural noun, as shown to users. */
  name: string;
  entry: z.ZodType<Own>;
  /** Every key of the domain matches one of these, by its name without prefix and hash tag. */
  keys: { exported: RegExp; derived?: RegExp };
  isIn(selection: Selection): boolean;
  /** About how many ids `read` will give, for showing progress. */
  count(store: Store, selection: Selection): Promise<number>;
  /** Reads in short steps, beside live writes. */
  read(store: Store, emit: (entry: Own) => Promise<void>, selection: Selection): Promise<void>;
  /** Those of up to 100 ids that the store has from anywhere but this export. Asked before anything is written. */
  clashes?(store: Store, ids: string[], restoring: Restoring): Promise<string[]>;
  /** Called for all ids, up to 100 at a time, before any part is written. A merge calls neither. */
  reserve?(store: Store, ids: string[], restoring: Restoring): Promise<void>;
  /** Writes the next few entries. A repeat must finish what was cut short, and undo nothing that happened since. */
  write(store: Store, entries: Own[], restoring: Restoring): Promise<void>;
  /** Removes what the domain holds of a seller that is being purged. Harmless to repeat. */
  erase?(store: Store, sellerId: string): Promise<unknown>;
}

const NAMED = 5;

/** The refusal of a target that has some of a part's ids from elsewhere. */
export function clash(partName: string, ids: string[]): ConflictError {
  const named = ids
    .slice(0, NAMED)
    .map((id) => JSON.stringify(id))
    .join(', ');
  return new ConflictError(
    `This Redis has some of the file's ${partName} from elsewhere: ${named}${ids.length > NAMED ? ' and more' : ''}. ` +
      'Add --merge (in the client, `merge: true`) to merge the file with them.',
  );
}
