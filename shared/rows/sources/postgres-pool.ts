import { DatabaseError, Pool, type PoolClient, type PoolConfig, type QueryConfig } from 'pg';

/** The URL to try first and, for the modes that allow both plain and encrypted connections, the other. */
function spellings(url: string): { first: string; second?: string } {
  const query = new URLSearchParams(url.split('?')[1]);
  const mode = query.get('sslmode') ?? process.env.PGSSLMODE;
  // Of two values for one key, pg takes the last.
  const as = (sslmode: string): string =>
    `${url}${url.includes('?') ? '&' : '?'}uselibpqcompat=true&sslmode=${sslmode}`;
  switch (mode) {
    case 'allow':
      return { first: as('disable'), second: as('require') };
    case 'prefer':
      return { first: as('require'), second: as('disable') };
    case 'require':
      return { first: as('require') };
    case 'verify-ca':
      // Anyone can get a certificate from the public authorities, so with those the name is checked too.
      return { first: as(query.has('sslrootcert') ? 'verify-ca' : 'verify-full') };
    default:
      return { first: url };
  }
}

/** The server has no TLS, or its `pg_hba.conf` has no line for this kind of connection. */
function refusesThisKind(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.code === '28000';
  return error instanceof Error && error.message === 'The server does not support SSL connections';
}

/** Connections on which `sslmode` means what it does in libpq. pg alone verifies in every mode, and tries once. */
export class PostgresPool {
  readonly #first: Pool;
  readonly #second: Pool | undefined;

  constructor(url: string, options: PoolConfig) {
    // An idle connection that breaks is replaced by the next load, which reports it if that fails too.
    const open = (connectionString: string): Pool =>
      new Pool({ ...options, connectionString })
        .on('connect', (client) => client.on('error', () => {}))
        .on('error', () => {});
    const { first, second } = spellings(url);
    this.#first = open(first);
    this.#second = second ? open(second) : undefined;
  }

  async query(query: QueryConfig): Promise<unknown> {
    const client = await this.#connect();
    try {
      const answer = await client.query(query);
      client.release();
      return answer;
    } catch (error) {
      // Closed, since the query may still be running.
      client.release(true);
      throw error;
    }
  }

  async #connect(): Promise<PoolClient> {
    const second = this.#second;
    if (second && second.idleCount > second.waitingCount) return second.connect();
    try {
      return await this.#first.connect();
    } catch (error) {
      if (second && refusesThisKind(error)) return second.connect();
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#first.end(), this.#second?.end()]);
  }
}
