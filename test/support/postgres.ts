import { setFlagsFromString } from 'node:v8';
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { freePort } from '../../cli/local/redis-server.js';

/** The files of an empty database. Making them blocks this process for seconds, so it is done once. */
let emptyFiles: Blob | undefined;

/** A throwaway PostgreSQL inside this process, which `pg` reaches on loopback. It needs nothing installed. */
export async function startPostgres() {
  // Optimising its WebAssembly takes three seconds of CPU, which a few small queries never win back.
  setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
  const db = await PGlite.create({ loadDataDir: emptyFiles });
  emptyFiles ??= await db.dumpDataDir('none');
  const port = await freePort();
  const listen = async () => {
    const started = new PGLiteSocketServer({ db, port, host: '127.0.0.1', maxConnections: 200 });
    await started.start();
    return started;
  };
  let server = await listen();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    /** Runs statements, and gives the rows of the last. */
    sql: async (text: string) => (await db.exec(text)).at(-1).rows,
    /** Drops every connection and refuses new ones, until `reopen`. */
    close: () => server.stop(),
    async reopen() {
      server = await listen();
    },
    async stop() {
      await server.stop();
      await db.close();
    },
  };
}
