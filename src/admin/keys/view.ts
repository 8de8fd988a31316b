import { type Agent, loadAgents } from '../../gateway/keys/agent.ts'
import type { Seen, Source } from '../../policy/flow.ts'
import { type Status, statusAt } from '../../policy/liveness.ts'
import { NO_RULES, type Rules, wholeRules } from '../../policy/rules.ts'
import { type Account, type Meter, tightestBudget } from '../../policy/spending.ts'
import type { Key, Policy, Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type LimitsView, limitsView } from '../rules/limits.ts'
import { versionOf } from '../version.ts'

/** Why an active key's calls are refused for now. */
export interface Block {
  code: 'breaker_open' | 'budget_exceeded'
  /** The key itself, an ancestor, its mandate or its owner. */
  by: Pick<Account, 'type' | 'id' | 'name'>
}

/** The rules are those of the key's policy, named or its own. Its ancestors' and its mandate's apply as well. */
export interface KeyView extends LimitsView, Required<Rules> {
  id: string
  name: string
  version: string
  /** A key dies with any ancestor, its mandate and its owner. */
  status: Status
  /** Why it has ended or is blocked, as a sentence. */
  status_reason: string | null
  blocked: Block | null
  /** The least that is left, and the first expiry, along all that binds it. */
  effective: { remaining_micro_usd: number | null; expires_at: string | null; flow: Rules['flow'] }
  /** Under the flow rule, the first call of its root key's family that gave each kind of result. */
  seen: Record<keyof Seen, Source | null>
  parent_id: string | null
  root_id: string
  run_id: string | null
  owner_id: string | null
  owner_name: string | null
  /** Set for a key that an OAuth consent made. */
  client_id: string | null
  /** Null for a key with rules of its own, or with none. */
  policy_id: string | null
  policy_name: string | null
  mandate_id: string | null
  mandate_name: string | null
  server_ids: string[] | null
  server_names: string[] | null
  created_at: string
  revoked_at: string | null
}

export const keyVersion = (key: Key, policy: Policy | undefined): string =>
  versionOf(key, policy?.key_id ? policy.rules : null)

/** Reads whatever the keys share only once. */
export async function keyViews(store: Store, keys: Key[]): Promise<KeyView[]> {
  const agents = await loadAgents(store, keys)
  const accountIds = [...new Set(agents.flatMap(({ accounts }) => accounts.map(({ id }) => id)))]
  const read = await store.meters.readMany(accountIds)
  const meters = new Map(accountIds.map((id, index) => [id, read[index] as Meter]))
  const serverIds = [...new Set(keys.flatMap(({ server_ids }) => server_ids ?? []))]
  const servers = serverIds.length > 0 ? await store.servers.byIds(serverIds) : new Map<string, Server>()
  return agents.map((agent) => viewOf(agent, (id) => meters.get(id) as Meter, servers))
}

export const keyView = async (store: Store, key: Key): Promise<KeyView> => (await keyViews(store, [key]))[0] as KeyView

type Standing = Pick<KeyView, 'status' | 'status_reason' | 'blocked' | 'effective'>

function standingOf({ accounts, ending, layers }: Agent, meterOf: (id: string) => Meter): Standing {
  const now = Date.now()
  const status = statusAt(ending, now)
  const left = accounts.map(({ id, limits }) => tightestBudget(limits, meterOf(id), now)?.remaining)
  const tripped = accounts.find(({ id }) => meterOf(id).breakerOpen)
  const blocker = status === 'active' ? (tripped ?? accounts[left.indexOf(0)]) : undefined
  const obstacle = tripped ? 'has an open circuit breaker' : 'has no budget left'
  const whyBlocked = blocker ? `The ${blocker.type} "${blocker.name}" ${obstacle}.` : null
  const budgeted = left.filter((remaining) => remaining !== undefined)
  const flows = layers.map(({ rules }) => rules.flow)
  return {
    status,
    status_reason: status === 'active' ? whyBlocked : `${ending?.cause}.`,
    blocked: blocker
      ? {
          code: tripped ? 'breaker_open' : 'budget_exceeded',
          by: { type: blocker.type, id: blocker.id, name: blocker.name },
        }
      : null,
    effective: {
      remaining_micro_usd: budgeted.length > 0 ? Math.min(...budgeted) : null,
      expires_at: ending?.status === 'expired' ? new Date(ending.from).toISOString() : null,
      flow: flows.includes('deny') ? 'deny' : (flows.find(Boolean) ?? null),
    },
  }
}

function viewOf(agent: Agent, meterOf: (id: string) => Meter, allServers: Map<string, Server>): KeyView {
  const { key, policy, mandate, owner } = agent
  const named = policy?.key_id === null ? policy : undefined
  const servers = key.server_ids?.flatMap((id) => allServers.get(id) ?? []).filter(({ ended_at }) => ended_at === null)
  const { seen } = meterOf(key.root_id)
  return {
    id: key.id,
    name: key.name,
    version: keyVersion(key, policy),
    ...standingOf(agent, meterOf),
    seen: { private: seen?.private?.source ?? null, untrusted: seen?.untrusted?.source ?? null },
    parent_id: key.parent_id,
    root_id: key.root_id,
    run_id: key.run?.id ?? null,
    owner_id: owner?.id ?? null,
    owner_name: owner?.name ?? null,
    client_id: key.client_id ?? null,
    policy_id: named?.id ?? null,
    policy_name: named?.name ?? null,
    mandate_id: mandate?.id ?? null,
    mandate_name: mandate?.name ?? null,
    server_ids: servers?.map(({ id }) => id) ?? null,
    server_names: servers?.map(({ name }) => name) ?? null,
    ...limitsView(key, meterOf(key.id)),
    ...wholeRules(policy?.rules ?? NO_RULES),
    created_at: key.created_at,
    revoked_at: key.ended_at,
  }
}
