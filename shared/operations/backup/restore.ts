import { type FileHandle, open, stat } from 'node:fs/promises';
import { oldSellersPart } from '../../migrations/export-1.js';
import { type BackupPart, clash, type Entry, type Restoring } from '../../runtime/backup/part.js';
import { OrdertallyError } from '../../runtime/errors.js';
import { checkFormat } from '../../runtime/redis/format.js';
import type { Store } from '../../runtime/redis/store.js';
import { type BackupProgress, type Contents, Counter, PARTS } from './export.js';
import { damaged, type Head, readExport } from './file.js';

export interface RestoreOptions {
  /** Only what belongs to this seller. */
  sellerId?: string | undefined;
  /** Merges the file with what the store has of the same sellers, articles and people, instead of refusing. */
  merge?: boolean | undefined;
  /** Told of each thing that a merge had to leave out. The result counts them in `warnings`. */
  onWarning?(message: string): void;
  /** The fleet's `CURRENCY`, for sellers without one in a file of version 1. */
  currency?: string | undefined;
  onProgress?(progress: BackupProgress): void;
}

/** What one step writes, which keeps it to a few milliseconds. */
const STEP = { entries: 100, bytes: 24_000 };

interface Step {
  part: BackupPart;
  entries: Entry[];
  head: Head;
  bytes: number;
}

async function* stepsOf(
  file: FileHandle,
  { sellerId, currency }: RestoreOptions,
  onBytes: (read: number) => void,
): AsyncGenerator<Step> {
  const oldSellers: BackupPart = oldSellersPart(currency);
  let step: Step | undefined;
  let unknown: string | undefined;
  for await (const { part: name, entry, head, bytes } of readExport(file, onBytes)) {
    const parts = head.version === 1 ? [oldSellers, ...PARTS] : PARTS;
    const part = parts.find((known) => known.name === name);
    if (!part) unknown = name;
    if (!part || unknown !== undefined) continue;
    const { data } = part.entry.safeParse(entry);
    if (!data) throw damaged(`an entry of its ${name} cannot be read`);
    if (sellerId !== undefined && !(part.isIn({ sellerId }) && data.id === sellerId)) continue;
    const isFull = step && (step.entries.length >= STEP.entries || step.bytes + bytes > STEP.bytes);
    if (step && (isFull || step.part !== part)) {
      yield step;
      step = undefined;
    }
    step ??= { part, entries: [], head, bytes: 0 };
    step.entries.push(data);
    step.bytes += bytes;
  }
  // This waits for the checksum, since damage could look like an unknown part too.
  if (unknown !== undefined) {
    throw new OrdertallyError(
      `The file has a part ${JSON.stringify(unknown)} that this release does not know. Restore it with a newer release.`,
    );
  }
  if (step) yield step;
}

/** Reads the file twice: first to check all of it, and the target, and then to write. */
export async function restoreFrom(store: Store, path: string, options: RestoreOptions): Promise<Contents> {
  const { sellerId, merge = false, onProgress, onWarning } = options;
  if (!(await stat(path)).isFile()) throw new OrdertallyError(`${path} is not a regular file`);
  const file = await open(path);
  try {
    const { size: total } = await file.stat();
    const steps = (stage: BackupProgress['stage']): AsyncGenerator<Step> =>
      stepsOf(file, options, (done) => onProgress?.({ stage, done, total }));
    let warnings = 0;
    const warn = (message: string): void => {
      warnings++;
      onWarning?.(message);
    };
    // One object for the whole run, since parts keep their state under it.
    const restoring: Restoring = { exportId: '', merge, warn };

    const counter = new Counter();
    const reservations: (() => Promise<void> | undefined)[] = [];
    let refusal: Error | undefined;
    for await (const { part, entries, head } of steps('checking')) {
      restoring.exportId = head.id;
      const ids = entries.filter((entry) => counter.add(part.name, entry)).map(({ id }) => id);
      if (ids.length === 0 || merge || refusal) continue;
      const clashes = await store.read(async () => part.clashes?.(store, ids, restoring));
      // This is thrown only after the checksum, since damage could look like a clash too.
      if (clashes?.length) refusal = clash(part.name, clashes);
      if (part.reserve) reservations.push(() => part.reserve?.(store, ids, restoring));
    }
    if (refusal) throw refusal;
    if (sellerId !== undefined && !counter.contents.sellers)
      throw new OrdertallyError(`The file has no seller ${JSON.stringify(sellerId)}`);

    await checkFormat(store, true);
    for (const reserve of reservations) await store.read(async () => reserve());
    for await (const { part, entries } of steps('restoring'))
      await store.read(() => part.write(store, entries, restoring));
    return warnings > 0 ? { ...counter.contents, warnings } : counter.contents;
  } finally {
    await file.close();
  }
}
