/**
 * The DuckDB file. It is a cache of what Redis holds: whatever is wrong with it, deleting it is the repair. Each file
 * has a name of its own, so a process that lost the lead and has yet to notice cannot write into its successor's.
 */
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { messageOf } from '../runtime/errors.js';
import { createTable, type Run, runOn, Sql, sql } from './sql.js';
import { FILE_SUFFIX, TABLES } from './tables.js';

const LOCK_WAIT_MS = 1000;

const attach = (path: string, name: Sql): Sql =>
  sql`ATTACH ${new Sql(`'${path.replaceAll("'", "''")}'`)} AS ${name} (TYPE duckdb, STORAGE_VERSION 'latest')`;

type Work<T> = (run: Run, connection: DuckDBConnection) => Promise<T>;

export class Database {
  /** The attached file, by its name in SQL and in the folder. */
  #file = { name: sql`memory`, base: '' };
  #attached = 0;
  readonly #running = new Set<Promise<unknown>>();

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly folder: string,
    private readonly spill: string,
  ) {}

  /** Opens the folder's file, or starts a new one if there is none that opens. */
  static async open(folder: string, memory: string): Promise<Database> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const spill = `${randomUUID()}.tmp`;
    // The file is attached to a database in memory, which holds the sums. They then outlast a rewrite of the file.
    const instance = await DuckDBInstance.create(':memory:', {
      memory_limit: memory,
      threads: `${Math.min(availableParallelism(), 8)}`,
      temp_directory: join(folder, spill),
      // Checkpoints are made rare, since each writes a table's last rows again.
      checkpoint_threshold: '64MB',
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
    });
    const database = new Database(instance, folder, spill);
    try {
      const base = (await readdir(folder)).findLast((name) => name.endsWith(FILE_SUFFIX));
      const opened = base !== undefined && (await database.#use(base).then(Boolean, () => false));
      await database.#removeOthers();
      if (!opened) await database.#replace(() => [sql`INSERT INTO state VALUES (0, 0, 0, false)`]);
      return database;
    } catch (error) {
      instance.closeSync();
      throw error;
    }
  }

  async #use(base: string): Promise<true> {
    const name = new Sql(`file${++this.#attached}`);
    for (const started = performance.now(); ; await sleep(50)) {
      try {
        await this.#connected((run) => run(attach(join(this.folder, base), name)));
        break;
      } catch (error) {
        // A leader that is stopping gives up the lead just before it closes the file.
        if (!messageOf(error).includes('lock') || performance.now() - started > LOCK_WAIT_MS) throw error;
      }
    }
    await this.#connected((run) => run(sql`FROM ${name}.state`));
    this.#file = { name, base };
    return true;
  }

  async #removeOthers(): Promise<void> {
    const { base } = this.#file;
    for (const name of await readdir(this.folder)) {
      if (![base, `${base}.wal`, this.spill].includes(name))
        await rm(join(this.folder, name), { recursive: true, force: true });
    }
  }

  /** Switches to a new file, filled by the statements of `fill`. It takes its final name only once it is whole. */
  async #replace(fill: (old: Sql) => Sql[]): Promise<void> {
    const [old, base] = [this.#file, `${Date.now()}-${randomUUID()}${FILE_SUFFIX}`];
    const draft = join(this.folder, `${base}.draft`);
    await this.#connected(async (run) => {
      await run(sql`${attach(draft, sql`draft`)}; USE draft`);
      for (const [table, columns] of Object.entries(TABLES)) await run(createTable(table, columns));
      for (const statement of fill(old.name)) await run(statement);
      await run(sql`CHECKPOINT draft; USE memory; DETACH draft`);
    });
    await rename(draft, join(this.folder, base));
    await this.#use(base);
    await Promise.allSettled(this.#running);
    if (old.base) await this.#connected((run) => run(sql`DETACH ${old.name}`));
    await this.#removeOthers();
  }

  /** Deleted rows stay in a file's free blocks, so a purge ends with this. Nothing may write meanwhile. */
  rewrite(): Promise<void> {
    const copy = (old: Sql, table: Sql): Sql => sql`INSERT INTO ${table} FROM ${old}.${table}`;
    return this.#replace((old) => [
      ...Object.keys(TABLES).map((table) => copy(old, new Sql(table))),
      sql`UPDATE state SET hasPurged = false`,
    ]);
  }

  async #connected<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    const connection = await this.instance.connect();
    const run = runOn(connection);
    const interrupt = (): void => connection.interrupt();
    signal?.addEventListener('abort', interrupt);
    try {
      return await work(
        (statement) => (signal?.aborted ? Promise.reject(signal.reason) : run(statement)),
        connection,
      );
    } finally {
      signal?.removeEventListener('abort', interrupt);
      connection.closeSync();
    }
  }

  /** Runs `work` in a transaction on a connection of its own, so its temporary tables end with it. */
  transaction<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    const running = this.#connected(async (run, connection) => {
      await run(sql`USE ${this.#file.name}; BEGIN`);
      const result = await work(run, connection);
      await run(sql`COMMIT`);
      return result;
    }, signal);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async close({ discard = false } = {}): Promise<void> {
    await Promise.allSettled(this.#running);
    this.instance.closeSync();
    if (discard)
      for (const end of ['', '.wal']) await rm(join(this.folder, this.#file.base + end), { force: true });
  }
}
