import { Problem } from '../../../problem.ts'
import type { Connection } from '../engine.ts'
import { createFormat2, FORMAT } from '../tables.ts'
import type { PostgresConnection } from './client.ts'
import { LOCK_CLASS } from './liveness.ts'
import { inTransaction } from './transaction.ts'

export const REVISION_CHANNEL = 'sablegw_revision'
const OLDEST_SERVER = 15

/** The first format on PostgreSQL. A released one is never edited. */
const FORMAT_2 = `
  CREATE FUNCTION move_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    -- Once in a transaction, however many rows it changes.
    UPDATE revision SET n = n + 1 WHERE NOT xmin = pg_current_xact_id()::xid;
    RETURN NULL;
  END $$;
  CREATE FUNCTION announce_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    NOTIFY ${REVISION_CHANNEL};
    RETURN NULL;
  END $$;
  ${createFormat2('postgres')}
  CREATE TRIGGER revision_update AFTER UPDATE ON revision FOR EACH ROW EXECUTE FUNCTION announce_revision();
  INSERT INTO revision VALUES (1);
  -- A hold's row lives for an instant, and is not worth compressing.
  ALTER TABLE holds ALTER calls SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

  CREATE TABLE processes (id TEXT PRIMARY KEY, lock_key BIGINT NOT NULL, seen_at TIMESTAMPTZ NOT NULL);
  CREATE UNLOGGED TABLE up_since (at TIMESTAMPTZ NOT NULL);
  INSERT INTO up_since VALUES (now());
  CREATE TABLE sablegw_format (version INTEGER NOT NULL);
  INSERT INTO sablegw_format VALUES (2);`

interface Found {
  server: number
  encoding: string
  tables: number
  ours: number
}

/** Throws unless this version of the program can use the database. */
export async function formatVersion(connection: Connection, name: string): Promise<number> {
  const refuse = (cause: string): Problem => new Problem('unavailable', `The database ${name} ${cause}.`)
  const [found] = await connection.all<Found>(`
    SELECT current_setting('server_version_num')::int / 10000 AS server, current_setting('server_encoding') AS encoding,
      count(*) AS tables, count(*) FILTER (WHERE tablename = 'sablegw_format') AS ours
    FROM pg_tables WHERE schemaname = current_schema()`)
  const { server, encoding, tables, ours } = found as Found
  if (server < OLDEST_SERVER) throw refuse(`is PostgreSQL ${server}; sablegw needs ${OLDEST_SERVER} or later`)
  if (encoding !== 'UTF8') throw refuse(`has the encoding ${encoding}; make one with "createdb -E UTF8 -T template0"`)
  if (tables === 0) return 0
  if (ours === 0) throw refuse("holds another program's tables; give sablegw a database of its own")
  const [{ version = 0 } = {}] = await connection.all<{ version: number }>('SELECT version FROM sablegw_format')
  if (version > FORMAT) throw refuse(`was made by a newer sablegw (format ${version}); upgrade to open it`)
  return version
}

/** Of several nodes that start at once, one makes the tables. */
export function migrate(connection: PostgresConnection, name: string): Promise<void> {
  const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${LOCK_CLASS}, 0)`
  return inTransaction(connection, begin, async (tx) => {
    if ((await formatVersion(tx, name)) === 0) await connection.send({ text: FORMAT_2 })
  })
}
