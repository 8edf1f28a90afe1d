import { type FileHandle, open, stat } from 'node:fs/promises';
import { type BackupPart, clash, type Entry, type Restoring } from '../../runtime/backup/part.js';
import { OrdertallyError } from '../../runtime/errors.js';
import { checkFormat } from '../../runtime/redis/format.js';
import type { Store } from '../../runtime/redis/store.js';
import { type BackupProgress, Census, type Contents } from './export.js';
import { damaged, readExport } from './file.js';
import { PARTS } from './parts.js';

export interface RestoreOptions {
  /** The fleet's `CURRENCY`, for sellers that were exported before the backfill had reached them. */
  currency?: string | undefined;
  onProgress?(progress: BackupProgress): void;
}

/** What one step writes, which keeps it to a few milliseconds. */
const STEP = { entries: 100, bytes: 24_000 };

interface Step {
  part: BackupPart;
  entries: Entry[];
  exportId: string;
  bytes: number;
}

async function* stepsOf(file: FileHandle, onBytes: (read: number) => void): AsyncGenerator<Step> {
  let step: Step | undefined;
  let unknown: string | undefined;
  for await (const { part: name, entry, exportId, bytes } of readExport(file, onBytes)) {
    const part = PARTS.find((known) => known.name === name);
    if (!part) unknown = name;
    if (!part || unknown !== undefined) continue;
    const { data } = part.entry.safeParse(entry);
    if (!data) throw damaged(`an entry of its ${name} cannot be read`);
    if (
      step &&
      (step.part !== part || step.entries.length >= STEP.entries || step.bytes + bytes > STEP.bytes)
    ) {
      yield step;
      step = undefined;
    }
    step ??= { part, entries: [], exportId, bytes: 0 };
    step.entries.push(data);
    step.bytes += bytes;
  }
  // Only a whole file is a newer one.
  if (unknown !== undefined) {
    throw new OrdertallyError(
      `The file has a part ${JSON.stringify(unknown)} that this release does not know. Restore it with a newer release.`,
    );
  }
  if (step) yield step;
}

/** Reads the file twice: first to check all of it, and the target, and then to write. */
export async function restoreFrom(
  store: Store,
  path: string,
  { currency, onProgress }: RestoreOptions,
): Promise<Contents> {
  if (!(await stat(path)).isFile()) throw new OrdertallyError(`${path} is not a regular file`);
  const file = await open(path);
  try {
    const { size: total } = await file.stat();
    const steps = (stage: BackupProgress['stage']): AsyncGenerator<Step> =>
      stepsOf(file, (done) => onProgress?.({ stage, done, total }));
    const restoring = (exportId: string): Restoring => ({ exportId, defaultCurrency: currency });

    const census = new Census();
    const reservations: (() => Promise<void> | undefined)[] = [];
    let refusal: Error | undefined;
    for await (const { part, entries, exportId } of steps('checking')) {
      const ids = entries.filter((entry) => census.add(part.name, entry)).map(({ id }) => id);
      if (ids.length === 0 || refusal) continue;
      const clashes = await store.read(async () => part.clashes?.(store, ids, restoring(exportId)));
      // Thrown only at the end, since damage could look like this too.
      if (clashes?.length) refusal = clash(part.name, clashes);
      if (part.reserve) reservations.push(() => part.reserve?.(store, ids, restoring(exportId)));
    }
    if (refusal) throw refusal;

    await checkFormat(store, true);
    for (const reserve of reservations) await store.read(async () => reserve());
    for await (const { part, entries, exportId } of steps('restoring'))
      await store.read(() => part.write(store, entries, restoring(exportId)));
    return census.contents;
  } finally {
    await file.close();
  }
}
