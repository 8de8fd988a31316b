import { NO_RULES, type Rules } from '../../policy/rules.ts'
import type { Entity, Key } from '../../store/registry/entities.ts'
import type { Registry } from '../../store/registry/registry.ts'
import type { Store } from '../../store/store.ts'
import { type LimitsView, limitsView, type Status, statusOf } from '../rules/limits.ts'

/** The rules are those of the key's policy, named or its own. Its ancestors' and its mandate's apply as well. */
export interface KeyView extends LimitsView, Rules {
  id: string
  name: string
  /** A key dies with any ancestor, and with its mandate. */
  status: Status
  parent_id: string | null
  root_id: string
  run_id: string | null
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

function cachedLookup<T extends Entity>(registry: Registry<T>): (id: string | null) => T | undefined {
  const found = new Map<string, T | undefined>()
  return (id) => {
    if (id === null) return undefined
    if (!found.has(id)) found.set(id, registry.byId(id))
    return found.get(id)
  }
}

/** Makes views of keys, reading whatever they share only once. */
export function keyViewer(store: Store): (key: Key) => KeyView {
  const keyOf = cachedLookup(store.keys)
  const policyOf = cachedLookup(store.policies)
  const mandateOf = cachedLookup(store.mandates)
  const serverOf = cachedLookup(store.servers)
  const lineageOf = (key: Key | undefined): Key[] => (key ? [key, ...lineageOf(keyOf(key.parent_id))] : [])

  return (key) => {
    const lineage = lineageOf(key)
    const mandate = mandateOf(lineage.at(-1)?.mandate_id ?? null)
    const policy = policyOf(key.policy_id)
    const named = policy?.key_id === null ? policy : undefined
    const servers = key.server_ids?.flatMap((id) => serverOf(id) ?? []).filter(({ ended_at }) => ended_at === null)
    return {
      id: key.id,
      name: key.name,
      status: statusOf(mandate ? [...lineage, mandate] : lineage),
      parent_id: key.parent_id,
      root_id: key.root_id,
      run_id: key.run?.id ?? null,
      policy_id: named?.id ?? null,
      policy_name: named?.name ?? null,
      mandate_id: mandate?.id ?? null,
      mandate_name: mandate?.name ?? null,
      server_ids: servers?.map(({ id }) => id) ?? null,
      server_names: servers?.map(({ name }) => name) ?? null,
      ...limitsView(store, key),
      ...(policy?.rules ?? NO_RULES),
      created_at: key.created_at,
      revoked_at: key.ended_at,
    }
  }
}
