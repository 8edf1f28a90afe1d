import {
  type BackupProgress,
  type Contents,
  type ExportOptions,
  exportTo,
} from '../operations/backup/export.js';
import { type RestoreOptions, restoreFrom } from '../operations/backup/restore.js';
import { currency, parseField, parseId } from '../runtime/events/fields.js';
import type { Id, Link } from './link.js';

export type { BackupProgress, Contents, RestoreOptions };
export type BackupOptions = Omit<ExportOptions, 'sellerId'> & { sellerId?: Id | undefined };

/** The stored data as a file: `client.backup`. */
export class BackupCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Writes all that is stored, or one seller, to a file. Each seller's events wait while it is read. */
  async export(path: string, options: BackupOptions = {}): Promise<Contents> {
    const sellerId = options.sellerId === undefined ? undefined : parseId('sellerId', options.sellerId);
    return this.#link.read(() => exportTo(this.#link.store, path, { ...options, sellerId }));
  }

  /** Adds a file's data to the store. If it is interrupted, call it again. */
  async restore(path: string, options: RestoreOptions = {}): Promise<Contents> {
    const code = parseField('currency', currency.optional(), options.currency);
    return this.#link.write(() => restoreFrom(this.#link.store, path, { ...options, currency: code }));
  }
}
