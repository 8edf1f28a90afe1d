import { startPostgres } from '../test/support/postgres.js';

const ROWS = 50;

/** A database with a small table whose stock keeps changing. `env` points the fleet at it. */
export async function startDemoDatabase() {
  const postgres = await startPostgres();
  await postgres.sql(`
    CREATE TABLE inventory (
      id integer PRIMARY KEY,
      name text NOT NULL,
      price numeric(8, 2) NOT NULL,
      stock integer NOT NULL DEFAULT 100,
      updated_at timestamptz NOT NULL DEFAULT now()
    );
    INSERT INTO inventory SELECT n, 'Item ' || n, 2.49 + n FROM generate_series(1, ${ROWS}) AS n`);
  const selling = setInterval(
    () =>
      postgres.sql(`
        UPDATE inventory SET stock = CASE stock WHEN 0 THEN 100 ELSE stock - 1 END, updated_at = now()
        WHERE random() < 0.3`),
    1000,
  );
  return {
    env: { ROW_SOURCE: postgres.url, ROW_TABLE: 'inventory' },
    stop() {
      clearInterval(selling);
      return postgres.stop();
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
