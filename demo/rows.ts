import { startMariadb } from '../test/support/mariadb.js';
import { startPostgres } from '../test/support/postgres.js';

const ROWS = 50;

/** A database with a small table whose stock keeps changing. `env` points the fleet at it. */
export async function startDemoDatabase(mariadb: boolean) {
  const database = await (mariadb ? startMariadb() : startPostgres());
  const items = Array.from({ length: ROWS }, (_, n) => `(${n + 1}, 'Item ${n + 1}', ${n + 3}.49)`);
  await database.sql(`
    CREATE TABLE inventory (
      id integer PRIMARY KEY,
      name text NOT NULL,
      price numeric(8, 2) NOT NULL,
      stock integer NOT NULL DEFAULT 100,
      updated_at ${mariadb ? 'timestamp' : 'timestamptz'} NOT NULL DEFAULT now()
    );
    INSERT INTO inventory (id, name, price) VALUES ${items}`);
  const selling = setInterval(
    () =>
      database.sql(`
        UPDATE inventory SET stock = CASE stock WHEN 0 THEN 100 ELSE stock - 1 END, updated_at = now()
        WHERE ${mariadb ? 'rand()' : 'random()'} < 0.3`),
    1000,
  );
  return {
    env: { ROW_SOURCE: database.url, ROW_TABLE: 'inventory' },
    stop() {
      clearInterval(selling);
      return database.stop();
    },
  };
}

/** Caches every row of the demo's table, then now and again changes how often one is refreshed. */
export function rowTraffic(random) {
  const schedule = (rowId: number) => ({ type: 'row.schedule', rowId, delay: random.pick([1, 2, 5]) });
  let started = false;
  return () => {
    if (started) return random.chance(0.1) ? [schedule(random.int(1, ROWS))] : [];
    started = true;
    return Array.from({ length: ROWS }, (_, index) => schedule(index + 1));
  };
}
