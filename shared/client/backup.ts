import { z } from 'zod';
import {
  type BackupProgress,
  type Contents,
  type ExportOptions,
  exportTo,
} from '../operations/backup/export.js';
import { type RestoreOptions as Restore, restoreFrom } from '../operations/backup/restore.js';
import { currency, expecting, parseField, parseId } from '../runtime/events/fields.js';
import type { Id, Link } from './link.js';

export type { BackupProgress, Contents };

type WithId<Options> = Omit<Options, 'sellerId'> & { sellerId?: Id | undefined };
export type BackupOptions = WithId<ExportOptions>;
export type RestoreOptions = WithId<Restore>;

const chosenSeller = ({ sellerId }: WithId<object>): string | undefined =>
  sellerId === undefined ? undefined : parseId('sellerId', sellerId);

/** The stored data as a file: `client.backup`. */
export class BackupCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Writes all that is stored, or one seller, to a file. Each seller's events wait while it is read. */
  async export(path: string, options: BackupOptions = {}): Promise<Contents> {
    const sellerId = chosenSeller(options);
    return this.#link.read(() => exportTo(this.#link.store, path, { ...options, sellerId }));
  }

  /** Adds a file's data, or one seller's, to the store. If it is interrupted, call it again. */
  async restore(path: string, options: RestoreOptions = {}): Promise<Contents> {
    const parsed = {
      sellerId: chosenSeller(options),
      merge: parseField('merge', z.boolean(expecting('true or false')).optional(), options.merge),
      currency: parseField('currency', currency.optional(), options.currency),
    };
    return this.#link.write(() => restoreFrom(this.#link.store, path, { ...options, ...parsed }));
  }
}
