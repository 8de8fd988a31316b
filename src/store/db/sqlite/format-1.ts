const documents = (table: string, columns = ''): string => `
  CREATE TABLE ${table} (
    id TEXT PRIMARY KEY,
    doc TEXT NOT NULL,
    name TEXT AS (doc ->> 'name'),
    ended_at TEXT AS (doc ->> 'ended_at')${columns}
  );
  CREATE INDEX ${table}_by_name ON ${table} (name);
  CREATE INDEX live_${table} ON ${table} (ended_at) WHERE ended_at IS NULL;`

/** Gateways cache rules until the revision moves. A new key or policy outdates nothing. */
const movesRevision = (table: string, ...events: string[]): string =>
  events
    .map(
      (event) =>
        `CREATE TRIGGER ${table}_${event} AFTER ${event} ON ${table} BEGIN UPDATE revision SET n = n + 1; END;`,
    )
    .join('\n')

/** The first released format, which is never edited. */
export const FORMAT_1: string = `
  CREATE TABLE revision (n INTEGER NOT NULL);
  INSERT INTO revision VALUES (1);
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE secrets (owner TEXT PRIMARY KEY, sealed BLOB NOT NULL);
  CREATE TABLE signers (id INTEGER PRIMARY KEY, public_key TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL);
  CREATE TABLE admin_tokens (hash TEXT PRIMARY KEY, scope TEXT NOT NULL, expires_at INTEGER) WITHOUT ROWID;

  ${documents('servers')}
  ${documents('policies')}
  ${documents('mandates')}
  ${documents('keys', ", hash TEXT AS (doc ->> 'hash'), root_id TEXT AS (doc ->> 'root_id')")}
  CREATE UNIQUE INDEX keys_by_hash ON keys (hash);
  CREATE INDEX keys_by_root ON keys (root_id);
  CREATE INDEX keys_of_operator ON keys (id) WHERE doc ->> 'parent_id' IS NULL AND doc ->> 'run' IS NULL;
  CREATE INDEX live_keys_by_parent ON keys (doc ->> 'parent_id', coalesce(doc ->> 'expires_at', 'never'))
    WHERE ended_at IS NULL;

  CREATE TABLE server_health (server_id TEXT PRIMARY KEY, problem TEXT, since TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE tool_pins (
    server_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    accepted_fp TEXT,
    accepted TEXT,
    seen_fp TEXT NOT NULL,
    seen TEXT NOT NULL,
    PRIMARY KEY (server_id, tool)
  );
  CREATE TABLE sessions (id TEXT NOT NULL UNIQUE, root_id TEXT NOT NULL);
  CREATE INDEX sessions_by_root ON sessions (root_id);

  CREATE TABLE meters (account_id TEXT PRIMARY KEY, meter TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE holds (id INTEGER PRIMARY KEY, process_id TEXT NOT NULL, open INTEGER NOT NULL, calls TEXT NOT NULL);
  CREATE TABLE continuations (token TEXT NOT NULL, leg INTEGER NOT NULL, approval TEXT, expires_at INTEGER NOT NULL);
  CREATE INDEX continuations_by_token ON continuations (token);
  CREATE INDEX continuations_by_expiry ON continuations (expires_at);

  CREATE TABLE rule_sets (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, policy TEXT NOT NULL, rules TEXT NOT NULL);
  CREATE TABLE records (
    seq INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    status TEXT,
    at INTEGER NOT NULL,
    key_id TEXT,
    server_id TEXT,
    tool TEXT,
    run_id TEXT,
    cost_micro_usd INTEGER,
    latency_ms INTEGER,
    request_id TEXT NOT NULL,
    signer_id INTEGER NOT NULL,
    signature TEXT NOT NULL,
    detail TEXT, -- a call's approval, or the signed text of any other record
    rule_set_id INTEGER,
    args_fp TEXT,
    args_len INTEGER,
    result_fp TEXT,
    result_len INTEGER,
    prev TEXT
  );
  CREATE INDEX unusual_records ON records (seq) WHERE status IS NOT 'ok';

  CREATE TABLE usage (
    grain INTEGER NOT NULL,
    at INTEGER NOT NULL,
    key_id TEXT NOT NULL,
    server_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    run_id TEXT NOT NULL,
    calls INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    refusals INTEGER NOT NULL,
    cost_micro_usd INTEGER NOT NULL,
    latency_ms INTEGER NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    PRIMARY KEY (grain, at, key_id, server_id, tool, run_id)
  ) WITHOUT ROWID;
  CREATE TABLE usage_mark (through_seq INTEGER NOT NULL);
  INSERT INTO usage_mark VALUES (0);

  ${movesRevision('settings', 'insert', 'update', 'delete')}
  ${movesRevision('secrets', 'insert', 'update', 'delete')}
  ${movesRevision('servers', 'insert', 'update')}
  ${movesRevision('tool_pins', 'insert', 'update', 'delete')}
  ${movesRevision('keys', 'update')}
  ${movesRevision('policies', 'update')}
  ${movesRevision('mandates', 'update')}
  `
