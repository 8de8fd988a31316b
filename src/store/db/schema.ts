/** The tables, which have the same columns on both engines. Times are in milliseconds unless they are text. */
export interface Schema {
  revision: { n: number }
  settings: { name: string; value: string }
  secrets: { owner: string; sealed: Uint8Array }
  signers: { id: number; public_key: string; created_at: string }
  admin_tokens: { hash: string; scope: string; expires_at: number | null; person_id: string | null }
  documents: {
    collection: string
    key: string
    json: string | null
    sealed: Uint8Array | null
    expires_at: number | null
  }

  servers: EntityRow
  policies: EntityRow
  mandates: EntityRow
  people: EntityRow
  keys: KeyRow
  /** Every key that there ever was, so that records can name one whose row in `keys` has been removed. */
  key_names: { id: string; name: string; parent_id: string | null; root_id: string; owner_id: string | null }
  server_health: { server_id: string; problem: string | null; since: string }
  tool_pins: {
    server_id: string
    tool: string
    accepted_fp: string | null
    accepted: string | null
    seen_fp: string
    seen: string
  }
  sessions: { id: string; root_id: string; opened_at: number }

  meters: { account_id: string; meter: string }
  holds: { id: number; process_id: string; open: number; calls: string }
  owed_records: { id: string; process_id: string; event: string }
  continuations: { id: number; token: string; leg: number; approval: string | null; expires_at: number }
  rule_sets: { id: number; sha256: string; policy: string; rules: string }

  /** One for each node. `pruned_through` is the last `seq` that a prune removed, `summed_through` the last in `usage`. */
  chains: { id: number; node_id: string; pruned_through: number; summed_through: number }
  records: RecordColumns
  usage: UsageColumns
  runs: RunColumns
}

/** `doc` is the entity as JSON. The other columns repeat the members that it is found by. */
export interface EntityRow {
  /** The order in which they were made. */
  position: number
  id: string
  name: string
  ended_at: string | null
  doc: string
}

export interface KeyRow extends EntityRow {
  hash: string
  parent_id: string | null
  root_id: string
  run_id: string | null
  owner_id: string | null
  policy_id: string | null
  /** `never` for a key that does not expire, which sorts after every time. */
  expires_at: string
}

export interface RecordColumns {
  /** See `recordId`. */
  id: number
  kind: string
  status: string | null
  at: number
  key_id: string | null
  server_id: string | null
  tool: string | null
  run_id: string | null
  cost_micro_usd: number | null
  latency_ms: number | null
  request_id: string
  signer_id: number
  signature: string
  /** A call's approval, or the signed text of any other record. */
  detail: string | null
  rule_set_id: number | null
  args_fp: string | null
  args_len: number | null
  result_fp: string | null
  result_len: number | null
  prev: string | null
  person_id: string | null
  /** How many refusals an `mcp_refusal` stands for. */
  refusals: number | null
  /** The optional members of a call's receipt, as JSON. */
  extras: string | null
}

interface Sums {
  calls: number
  errors: number
  refusals: number
  cost_micro_usd: number
  first_seq: number
  last_seq: number
}

export interface UsageColumns extends Sums {
  grain: number
  at: number
  chain_id: number
  key_id: string
  server_id: string
  tool: string
  run_id: string
  person_id: string
  latency_ms: number
}

export interface RunColumns extends Sums {
  run_id: string
  key_id: string
  chain_id: number
  person_id: string
  reads: number
  first_at: number
  last_at: number
  started_seq: number | null
  finished_seq: number | null
}

export type Table = keyof Schema

/** What a backup holds. */
// biome-ignore format: grouped as in the schema
export const TABLES: Table[] = [
  'revision', 'settings', 'secrets', 'signers', 'admin_tokens', 'documents',
  'servers', 'policies', 'mandates', 'people', 'keys', 'key_names', 'server_health', 'tool_pins', 'sessions',
  'meters', 'holds', 'owed_records', 'continuations', 'rule_sets',
  'chains', 'records', 'usage', 'runs',
]

/** Each chain has a range of this many ids, so one integer key orders every chain and costs a call no second index. */
export const IDS_PER_CHAIN: number = 2 ** 38

export const recordId = (chainId: number, seq: number): number => chainId * IDS_PER_CHAIN + seq
