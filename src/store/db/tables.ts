import type { EngineKind } from './engine.ts'

/** The format that this version writes. */
export const FORMAT = 2

const entities = (table: string, columns = ''): string => `
  TABLE ${table} (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, ended_at TEXT, doc TEXT NOT NULL${columns});
  INDEX ${table}_by_name ON ${table} (name);
  INDEX live_${table} ON ${table} (position) WHERE ended_at IS NULL;`

const SUMS = `calls INTEGER NOT NULL, errors INTEGER NOT NULL, refusals INTEGER NOT NULL, cost_micro_usd INTEGER NOT NULL,
  first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL`

/** In SQLite's words. `Schema` says what the columns mean. */
const FORMAT_2 = `
  TABLE revision (n INTEGER NOT NULL);
  TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  TABLE secrets (owner TEXT PRIMARY KEY, sealed BLOB NOT NULL);
  TABLE signers (id INTEGER PRIMARY KEY, public_key TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL);
  TABLE admin_tokens (hash TEXT PRIMARY KEY, scope TEXT NOT NULL, expires_at INTEGER, person_id TEXT) WITHOUT ROWID;
  TABLE documents (
    collection TEXT NOT NULL, key TEXT NOT NULL, expires_at INTEGER, json TEXT, sealed BLOB, PRIMARY KEY (collection, key)
  );
  INDEX documents_by_expiry ON documents (expires_at) WHERE expires_at IS NOT NULL;

  ${['servers', 'policies', 'mandates', 'people'].map((table) => entities(table)).join('')}
  ${entities('keys', ', hash TEXT NOT NULL UNIQUE, parent_id TEXT, root_id TEXT NOT NULL, run_id TEXT, owner_id TEXT, policy_id TEXT, expires_at TEXT NOT NULL')}
  INDEX keys_by_root ON keys (root_id, position);
  INDEX keys_of_operator ON keys (position) WHERE parent_id IS NULL AND run_id IS NULL;
  INDEX live_keys_by_parent ON keys (parent_id, expires_at) WHERE ended_at IS NULL;
  INDEX live_keys_by_owner ON keys (owner_id) WHERE ended_at IS NULL AND owner_id IS NOT NULL;
  INDEX live_keys_by_policy ON keys (policy_id) WHERE ended_at IS NULL AND policy_id IS NOT NULL;
  TABLE key_names (id TEXT PRIMARY KEY, name TEXT NOT NULL, parent_id TEXT, root_id TEXT NOT NULL, owner_id TEXT) WITHOUT ROWID;
  INDEX key_names_by_parent ON key_names (parent_id) WHERE parent_id IS NOT NULL;
  TABLE server_health (server_id TEXT PRIMARY KEY, problem TEXT, since TEXT NOT NULL) WITHOUT ROWID;
  TABLE tool_pins (
    server_id TEXT NOT NULL, tool TEXT NOT NULL, accepted_fp TEXT, accepted TEXT, seen_fp TEXT NOT NULL, seen TEXT NOT NULL,
    PRIMARY KEY (server_id, tool)
  );
  TABLE sessions (id TEXT PRIMARY KEY, root_id TEXT NOT NULL, opened_at INTEGER NOT NULL) WITHOUT ROWID;
  INDEX sessions_by_root ON sessions (root_id, opened_at);

  TABLE meters (account_id TEXT PRIMARY KEY, meter TEXT NOT NULL) WITHOUT ROWID;
  TABLE holds (id INTEGER PRIMARY KEY, process_id TEXT NOT NULL, open INTEGER NOT NULL, calls TEXT NOT NULL);
  TABLE owed_records (id TEXT PRIMARY KEY, process_id TEXT NOT NULL, event TEXT NOT NULL);
  TABLE continuations (id INTEGER PRIMARY KEY, token TEXT NOT NULL, leg INTEGER NOT NULL, approval TEXT, expires_at INTEGER NOT NULL);
  INDEX continuations_by_token ON continuations (token);
  TABLE rule_sets (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, policy TEXT NOT NULL, rules TEXT NOT NULL);

  TABLE chains (id INTEGER PRIMARY KEY, node_id TEXT NOT NULL UNIQUE, pruned_through INTEGER NOT NULL, summed_through INTEGER NOT NULL);
  TABLE records (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, status TEXT, at INTEGER NOT NULL,
    key_id TEXT, server_id TEXT, tool TEXT, run_id TEXT, cost_micro_usd INTEGER, latency_ms INTEGER,
    request_id TEXT NOT NULL, signer_id INTEGER NOT NULL, signature TEXT NOT NULL, detail TEXT,
    rule_set_id INTEGER, args_fp TEXT, args_len INTEGER, result_fp TEXT, result_len INTEGER, prev TEXT,
    person_id TEXT, refusals INTEGER, extras TEXT
  );
  INDEX unusual_records ON records (id) WHERE status IS DISTINCT FROM 'ok';
  TABLE usage (
    grain INTEGER NOT NULL, at INTEGER NOT NULL, chain_id INTEGER NOT NULL,
    key_id TEXT NOT NULL, server_id TEXT NOT NULL, tool TEXT NOT NULL, run_id TEXT NOT NULL, person_id TEXT NOT NULL,
    ${SUMS}, latency_ms INTEGER NOT NULL,
    PRIMARY KEY (grain, at, chain_id, key_id, server_id, tool, run_id, person_id)
  ) WITHOUT ROWID;
  TABLE runs (
    run_id TEXT NOT NULL, key_id TEXT NOT NULL, chain_id INTEGER NOT NULL, person_id TEXT NOT NULL,
    ${SUMS}, reads INTEGER NOT NULL, first_at INTEGER NOT NULL, last_at INTEGER NOT NULL, started_seq INTEGER, finished_seq INTEGER,
    PRIMARY KEY (run_id, key_id, chain_id, person_id)
  ) WITHOUT ROWID;
  INDEX runs_by_start ON runs (first_at);`

/** Gateways cache rules until the revision moves. A new key or policy outdates nothing. */
const MOVES_REVISION: Record<string, string[]> = {
  settings: ['insert', 'update', 'delete'],
  secrets: ['insert', 'update', 'delete'],
  tool_pins: ['insert', 'update', 'delete'],
  servers: ['insert', 'update'],
  keys: ['update'],
  policies: ['update'],
  mandates: ['update'],
  people: ['update'],
}

const POSTGRES_WORDS: Record<string, string> = {
  INTEGER: 'BIGINT',
  TEXT: 'TEXT COLLATE "C"',
  BLOB: 'BYTEA',
  'WITHOUT ROWID': '',
}

/** Makes those tables, indexes and triggers of format 2 that are missing. */
export function createFormat2(engine: EngineKind): string {
  const tables = FORMAT_2.replace(/\b(TABLE|INDEX)\b/g, 'CREATE $1 IF NOT EXISTS')
  const triggers = Object.entries(MOVES_REVISION).flatMap(([table, events]) =>
    events.map((event) => {
      const trigger = `${table}_${event} AFTER ${event} ON ${table}`
      return engine === 'sqlite'
        ? `CREATE TRIGGER IF NOT EXISTS ${trigger} BEGIN UPDATE revision SET n = n + 1; END;`
        : `CREATE TRIGGER ${trigger} FOR EACH ROW EXECUTE FUNCTION move_revision();`
    }),
  )
  const words = new RegExp(Object.keys(POSTGRES_WORDS).join('|'), 'g')
  return [
    engine === 'sqlite' ? tables : tables.replace(words, (word) => POSTGRES_WORDS[word] as string),
    ...triggers,
  ].join('\n')
}
