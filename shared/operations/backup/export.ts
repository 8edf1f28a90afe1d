import { peoplePart } from '../../people/backup.js';
import { sellersPart } from '../../rankings/backup/part.js';
import { rowsPart } from '../../rows/backup.js';
import type { BackupPart, Entry, Selection } from '../../runtime/backup/part.js';
import type { Store } from '../../runtime/redis/store.js';
import { sessionsPart } from '../../sessions/backup.js';
import { shopsPart } from '../../shops/backup.js';
import { articlesPart } from '../../votes/backup.js';
import { writeExport } from './file.js';

/** Every domain's share of an export, in the order in which they are written and restored. */
export const PARTS: BackupPart[] = [sellersPart, shopsPart, articlesPart, peoplePart, rowsPart, sessionsPart];

export interface BackupProgress {
  stage: 'exporting' | 'checking' | 'restoring';
  done: number;
  total: number;
}

export interface ExportOptions extends Selection {
  onProgress?(progress: BackupProgress): void;
}

/** How many sellers, articles and so on a file holds, by the name of their part. */
export type Contents = Record<string, number>;

/** Counts the distinct ids in a file. The entries of one id are adjacent. */
export class Counter {
  readonly contents: Contents = {};
  total = 0;
  #last = '';

  /** True for an id's first entry. */
  add(part: string, { id }: Entry): boolean {
    if (id === '' || this.#last === `${part} ${id}`) return false;
    this.#last = `${part} ${id}`;
    this.contents[part] = (this.contents[part] ?? 0) + 1;
    this.total++;
    return true;
  }
}

export async function exportTo(
  store: Store,
  path: string,
  { onProgress, ...selection }: ExportOptions,
): Promise<Contents> {
  const parts = PARTS.filter((part) => part.isIn(selection));
  const counts = await Promise.all(parts.map((part) => part.count(store, selection)));
  const expected = counts.reduce((sum, count) => sum + count, 0);
  const counter = new Counter();
  await writeExport(path, async (add) => {
    for (const part of parts) {
      const emit = (entry: Entry): Promise<void> => {
        const done = counter.total;
        if (counter.add(part.name, entry))
          onProgress?.({ stage: 'exporting', done, total: Math.max(expected, counter.total) });
        return add(part.name, entry);
      };
      await part.read(store, emit, selection);
    }
  });
  return counter.contents;
}
