import type { Rules } from '../../policy/rules.ts'
import type { Limits } from '../../policy/spending.ts'

/** Removing or revoking sets `ended_at` and deletes nothing, since the ledger refers to it. */
export interface Entity {
  id: string
  name: string
  created_at: string
  ended_at: string | null
}

export interface Server extends Entity {
  enabled: boolean
  allow_private: boolean
  timeout_ms: number
  max_response_bytes: number
  price_micro_usd_per_call: number
  tool_prices: Record<string, number>
  pin: boolean
  rules: Rules
  /** Set for a server that an Agentfile declared. Only that run can reach it. */
  run_id: string | null
  /** Which tools return private data, return strangers' text, or can send data out. A missing list has its default. */
  labels?: { private?: string[]; untrusted?: string[]; outbound?: string[] }
  /** A call costs the number at each path of its response times the price, which is decimal text so that it is exact. */
  meters?: { path: string; usd_per_unit: string }[]
  /** A call uses the credential of its key's owner. */
  per_person?: boolean
  /** Counts the changes to its sealed target, so that its version moves with them. */
  target_edits?: number
}

/** By name, what the operator said is or is not a credential. Absent from a target that the first release stored. */
type Marks = Record<string, 'secret' | 'plain'>

export interface HttpTarget {
  transport: 'http'
  url: string
  /** Sent with every request, `authorization` among them. Names are lower case. */
  headers: Record<string, string>
  /** Further certificates to trust, in PEM. */
  ca?: string
  marks?: Marks
}

export interface StdioTarget {
  transport: 'stdio'
  command: string
  args: string[]
  env: Record<string, string>
  cwd: string
  marks?: Marks
  /** May reach the home and the master key. */
  unconfined?: boolean
  /** One process serves all keys. */
  shared?: boolean
  /** Confined to its own code, these folders (absolute) and these hosts. */
  sandbox?: { mounts: { path: string; read_only: boolean }[]; hosts: string[] }
}

/** All that reaches an upstream. It is kept sealed. */
export type Target = HttpTarget | StdioTarget

export interface Policy extends Entity {
  rules: Rules
  /** Set for the policy that a key's own tool list became. */
  key_id: string | null
}

export interface Mandate extends Entity {
  expires_at: string | null
  limits: Limits
  rules: Rules
  /** The budgets that an Agentfile last gave it. While they are still the ones in `limits`, the file may change them. */
  agentfile_budgets?: Limits['budgets']
}

export interface Key extends Entity {
  hash: string
  expires_at: string | null
  parent_id: string | null
  /** The first key of the delegation line: this key's own id unless it was delegated. */
  root_id: string
  mandate_id: string | null
  policy_id: string | null
  /** Null permits every server. */
  server_ids: string[] | null
  limits: Limits
  /** Set for the temporary key of a run. */
  run: { id: string; process_id: string } | null
  /** The person whose key it is. A delegated key has its root's. */
  owner_id?: string
  /** Set for a key that an OAuth consent made. */
  client_id?: string
}

export interface Person extends Entity {
  role: 'admin' | 'approver' | 'auditor' | 'member'
  email: string | null
  /** These three bound all of the person's keys together. */
  policy_id: string | null
  server_ids: string[] | null
  limits: Limits
}
