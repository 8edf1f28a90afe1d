/** Connections to PostgreSQL, for the row cache and the order source. */
import {
  Client,
  type ClientConfig,
  DatabaseError,
  escapeIdentifier,
  Pool,
  type PoolClient,
  type QueryArrayResult,
} from 'pg';
import { checkUrl, type PoolLimits, type QueryFault } from './pool.js';

/** SQLSTATE classes that one row can cause: a subquery's extra row, bad data, a limit, an exception under a view. */
const ONE_ROW_AT_FAULT = /^(21|22|54|P0)/;
const QUERY_CANCELED = '57014';

interface Attempts {
  /** The URL to try first and, for the modes that allow both plain and encrypted connections, the other. */
  urls: string[];
  channelBinding: string | undefined;
}

/** Reads the TLS settings as libpq does. pg alone connects in plain text, verifies in every other mode, and tries once. */
function attemptsFor(url: string): Attempts {
  const [address, search] = url.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const setting = (name: string): string | undefined =>
    query.get(name) ?? (process.env[`PG${name.replace('_', '').toUpperCase()}`] || undefined);
  const [root, channelBinding] = [setting('sslrootcert'), setting('channel_binding')];
  // With these and no mode, pg's own reading stands, which is to verify.
  if (
    !setting('sslmode') &&
    ['ssl', 'sslcert', 'sslrootcert'].some((name) => query.has(name)) &&
    root !== 'system'
  )
    return { urls: [url], channelBinding };

  let mode = setting('sslmode') ?? 'prefer';
  if (channelBinding === 'require' && ['allow', 'prefer'].includes(mode)) mode = 'require';
  // Anyone can get a certificate from the public authorities, so with those the name is checked too.
  if (root === 'system' ? mode !== 'disable' : mode === 'verify-ca' && !root) mode = 'verify-full';
  for (const name of ['sslrootcert', 'sslcert', 'sslkey']) {
    const file = setting(name);
    if (file && file !== 'system') query.set(name, file);
    else query.delete(name);
  }
  const modes = { allow: ['disable', 'require'], prefer: ['require', 'disable'] }[mode] ?? [mode];
  const urls = modes.map((each) => {
    query.set('sslmode', each);
    query.set('uselibpqcompat', `${each !== 'no-verify'}`);
    return `${address}?${query}`;
  });
  return { urls, channelBinding };
}

/** The server has no TLS, or its `pg_hba.conf` has no line for this kind of connection. */
function refusesThisKind(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.code === '28000';
  return error instanceof Error && error.message === 'The server does not support SSL connections';
}

const NOT_BOUND = 'channel_binding is required, but the server did not authenticate with it';

/** For `channel_binding=require`. pg uses it if it is offered, but would also give a password to a server without it. */
class BoundClient extends Client {
  isBound = false;

  constructor(config?: string | ClientConfig) {
    super(config);
    const { connection } = this;
    const refuse = (): void => void connection.stream.destroy(new Error(NOT_BOUND));
    connection
      .on('authenticationCleartextPassword', refuse)
      .on('authenticationMD5Password', refuse)
      .on('authenticationSASL', ({ mechanisms }) => mechanisms.includes('SCRAM-SHA-256-PLUS') || refuse())
      .on('authenticationSASLFinal', () => {
        this.isBound = true;
      });
  }
}

export class PostgresPool {
  readonly #pools: Pool[];

  constructor(url: string, { setting, connections, timeoutMs }: PoolLimits) {
    checkUrl(setting, url);
    const { urls, channelBinding = 'disable' } = attemptsFor(url);
    this.#pools = urls.map((connectionString) =>
      new Pool({
        connectionString,
        max: connections,
        connectionTimeoutMillis: timeoutMs,
        fallback_application_name: 'ordertally',
        enableChannelBinding: channelBinding !== 'disable',
        Client: channelBinding === 'require' ? BoundClient : Client,
        // No value passes through a JavaScript number or date.
        types: { getTypeParser: () => (text: string) => text },
      })
        // An idle connection that breaks is replaced by the next query, which reports it if that fails too.
        .on('connect', (client) => client.on('error', () => {}))
        .on('error', () => {}),
    );
  }

  /** A table's name, which may have its schema before it. */
  static name(name: string): string {
    return name.split('.').map(escapeIdentifier).join('.');
  }

  /**
   * Gives the last statement's rows, as text. Values are literals rather than parameters, so that the timeout and the
   * query travel as one message, which poolers that share a connection keep together.
   */
  async query<Row extends unknown[]>(sql: string, timeoutMs: number): Promise<QueryArrayResult<Row>> {
    const client = await this.#connect();
    try {
      if (client instanceof BoundClient && !client.isBound) throw new Error(NOT_BOUND);
      // query_timeout frees the connection if the server has stopped answering altogether.
      const query = {
        text: `SET LOCAL statement_timeout = ${timeoutMs}; ${sql}`,
        rowMode: 'array',
        query_timeout: timeoutMs + 5,
      };
      const results = (await client.query(query)) as unknown as QueryArrayResult<Row>[];
      client.release();
      return results.at(-1) as QueryArrayResult<Row>;
    } catch (error) {
      // Closed, since the query may still be running.
      client.release(true);
      throw error;
    }
  }

  async #connect(): Promise<PoolClient> {
    const [first, second] = this.#pools as [Pool, Pool?];
    if (second && second.idleCount > second.waitingCount) return second.connect();
    try {
      return await first.connect();
    } catch (error) {
      if (second && refusesThisKind(error)) return second.connect();
      throw error;
    }
  }

  causeOf(error: unknown): QueryFault {
    const state = (error instanceof DatabaseError && error.code) || '';
    if (state === QUERY_CANCELED) return 'timeout';
    return ONE_ROW_AT_FAULT.test(state) ? 'one row' : undefined;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#pools.map((pool) => pool.end()));
  }
}
