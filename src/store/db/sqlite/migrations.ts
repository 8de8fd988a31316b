import { withLiteralEntries } from '../../../policy/tool-entries.ts'
import { Problem } from '../../../problem.ts'
import { createFormat2, FORMAT } from '../tables.ts'
import type { SqliteConnection } from './connection.ts'
import { FORMAT_1 } from './format-1.ts'

/** Marks the file as ours in SQLite's header: "SBLG". */
export const APPLICATION_ID = 0x53424c47
/** Marks a backup, so that copying it over the store cannot resume the chain without a record: "SBLB". */
export const BACKUP_ID = 0x53424c42

const ENTITIES = ['servers', 'policies', 'mandates']
const REBUILT = [...ENTITIES, 'keys', 'sessions', 'continuations', 'usage']
const ENTITY_COLUMNS = 'position, id, name, ended_at, doc'

/** The records, which may be millions, stay where they are: the one chain becomes chain 0, whose ids are its `seq`. */
const FORMAT_2 = `
  ${REBUILT.map((table) => `CREATE TEMP TABLE old_${table} AS SELECT ${table === 'usage' ? '' : 'rowid AS position,'} * FROM ${table}; DROP TABLE ${table};`).join('\n')}
  DROP INDEX unusual_records;
  ALTER TABLE records RENAME COLUMN seq TO id;
  ALTER TABLE records ADD person_id TEXT;
  ALTER TABLE records ADD refusals INTEGER;
  ALTER TABLE records ADD extras TEXT;
  ALTER TABLE admin_tokens ADD person_id TEXT;
  ${createFormat2('sqlite')}

  ${ENTITIES.map((table) => `INSERT INTO ${table} SELECT ${ENTITY_COLUMNS} FROM old_${table};`).join('\n')}
  INSERT INTO keys
    SELECT ${ENTITY_COLUMNS}, hash, doc ->> 'parent_id', root_id, doc ->> '$.run.id', NULL, doc ->> 'policy_id',
      ifnull(doc ->> 'expires_at', 'never')
    FROM old_keys;
  INSERT INTO key_names SELECT id, name, parent_id, root_id, NULL FROM keys;
  INSERT INTO sessions SELECT id, root_id, position FROM old_sessions;
  INSERT INTO continuations SELECT * FROM old_continuations;
  DELETE FROM secrets WHERE owner LIKE 'channel:%';

  INSERT INTO chains
    SELECT 0, 'gateway', ifnull((SELECT value + 0 FROM settings WHERE name = 'pruned_through'), 0), through_seq
    FROM usage_mark WHERE EXISTS (SELECT 1 FROM records) OR through_seq > 0;
  DELETE FROM settings WHERE name = 'pruned_through';
  UPDATE records SET refusals = ifnull(detail ->> 'count', 1) WHERE status IS DISTINCT FROM 'ok' AND kind = 'mcp_refusal';
  INSERT INTO usage
    SELECT grain, at, 0, key_id, server_id, tool, run_id, '', calls, errors, refusals, cost_micro_usd, first_seq, last_seq, latency_ms
    FROM old_usage;
  INSERT INTO runs
    SELECT run_id, key_id, 0, '', sum(calls), sum(errors), sum(refusals), sum(cost_micro_usd), min(first_seq), max(last_seq), 0,
      min(ifnull((SELECT at FROM records WHERE id = first_seq), at)), max(ifnull((SELECT at FROM records WHERE id = last_seq), at)),
      NULL, NULL
    FROM old_usage WHERE grain = 4 AND run_id <> '' GROUP BY run_id, key_id;
  UPDATE runs SET started_seq = ends.started, finished_seq = ends.finished FROM (
    SELECT run_id, key_id,
      min(id) FILTER (WHERE detail ->> 'event' = 'run_started') AS started,
      max(id) FILTER (WHERE detail ->> 'event' = 'run_finished') AS finished
    FROM records WHERE status IS DISTINCT FROM 'ok' AND kind = 'run' GROUP BY run_id, key_id
  ) AS ends WHERE runs.run_id = ends.run_id AND runs.key_id = ends.key_id;
  DROP TABLE usage_mark;
  ${REBUILT.map((table) => `DROP TABLE old_${table};`).join('\n')}`

/** Entry N takes a store from format N to N + 1. A released entry is never edited. */
const MIGRATIONS: ((connection: SqliteConnection) => void)[] = [
  (connection) => connection.script(FORMAT_1),
  (connection) => {
    connection.script(FORMAT_2)
    for (const table of ENTITIES) keepRulesLiteral(connection, table)
  },
]

/** Format 1 had no patterns or classes, so a `*` or `@` in a stored name must go on meaning itself. */
function keepRulesLiteral(connection: SqliteConnection, table: string): void {
  for (const { id, doc } of connection.rows<{ id: string; doc: string }>(`SELECT id, doc FROM ${table}`)) {
    const entity = JSON.parse(doc)
    const literal = JSON.stringify({ ...entity, rules: withLiteralEntries(entity.rules) })
    if (literal !== doc) connection.defer(`UPDATE ${table} SET doc = ? WHERE id = ?`, literal, id)
  }
}

/** Throws unless this version of the program can use the file. */
export function formatVersion(connection: SqliteConnection): number {
  const { file, name } = connection
  const [header] = connection.rows<{ version: number; owner: number; tables: number }>(`
    SELECT user_version AS version, application_id AS owner, (SELECT count(*) FROM sqlite_schema) AS tables
    FROM pragma_user_version, pragma_application_id`)
  const { version = 0, owner, tables = 0 } = header ?? {}
  if (version > FORMAT) {
    throw new Problem(
      'unavailable',
      `The store ${name} was made by a newer sablegw (format ${version}); upgrade to open it.`,
    )
  }
  if (owner === BACKUP_ID) {
    throw new Problem('unavailable', `${file} is a backup; run "sablegw restore ${file}" to make it the store.`)
  }
  if (tables > 0 && (owner !== APPLICATION_ID || version === 0)) {
    throw new Problem('unavailable', `${file} is not a sablegw store; move it away or choose another home.`)
  }
  return version
}

/** Must run inside a transaction. */
export function migrate(connection: SqliteConnection): void {
  for (const migration of MIGRATIONS.slice(formatVersion(connection))) migration(connection)
  connection.script(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${FORMAT}`)
}
