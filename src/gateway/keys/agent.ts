import type { RuleLayer } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import { NO_RULES } from '../../policy/rules.ts'
import type { Account } from '../../policy/spending.ts'
import type { Key, Mandate, Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'

/** A key with all that binds it, as the store had it at one revision. */
export interface Agent {
  key: Key
  /** The key itself, then each key that it was delegated from. */
  lineage: Key[]
  mandate: Mandate | undefined
  /** Set for the keys of a `sablegw run`. */
  runId: string | undefined
  /** Every call counts in all of these. */
  accounts: Account[]
  /** The policies of the lineage, then the mandate. */
  layers: RuleLayer[]
  /** Why the key no longer works: it dies with any ancestor, its mandate or its run. */
  refusal(now: number): Refusal | undefined
  mayUse(server: Server): boolean
}

export function loadAgent(store: Store, key: Key): Agent {
  const lineage = [key]
  for (let parentId = key.parent_id; parentId; parentId = lineage.at(-1)?.parent_id ?? null) {
    lineage.push(store.keys.byId(parentId) as Key)
  }
  const root = lineage.at(-1) as Key
  const mandate = root.mandate_id ? store.mandates.byId(root.mandate_id) : undefined
  const holders = mandate ? [...lineage, mandate] : lineage
  const subject = (holder: Key | Mandate): string =>
    holder === key ? 'This key' : holder === mandate ? "This key's mandate" : 'A key that this one was delegated from'
  const dead = (code: 'key_revoked' | 'key_expired', cause: string): Refusal =>
    new Refusal(code, `${cause}. Ask the operator for a new key.`)
  const revoked = holders.find(({ ended_at }) => ended_at !== null)
  const expiry = ({ expires_at }: Key | Mandate): number =>
    expires_at ? Date.parse(expires_at) : Number.POSITIVE_INFINITY
  const firstToExpire = holders.reduce((first, holder) => (expiry(holder) < expiry(first) ? holder : first))
  const expiresAt = expiry(firstToExpire)

  return {
    key,
    lineage,
    mandate,
    runId: root.run?.id,
    accounts: holders.map((holder) => {
      const { id, name, limits } = holder
      return { id, name, limits, type: holder === mandate ? 'mandate' : 'key' }
    }),
    layers: [...lineage.flatMap((holder) => policyLayer(store, holder)), ...mandateLayer(mandate)],
    refusal(now) {
      if (revoked) return dead('key_revoked', `${subject(revoked)} was revoked`)
      if (now >= expiresAt)
        return dead('key_expired', `${subject(firstToExpire)} expired at ${firstToExpire.expires_at}`)
      if (root.run && !store.presence.isAlive(root.run.process_id))
        return dead('key_revoked', "This key's run has ended")
      return undefined
    },
    mayUse: (server) =>
      (server.run_id === null || server.run_id === root.run?.id) &&
      lineage.every(({ server_ids }) => server_ids === null || server_ids.includes(server.id)),
  }
}

function policyLayer(store: Store, key: Key): RuleLayer[] {
  if (!key.policy_id) return []
  const policy = store.policies.byId(key.policy_id)
  const label = policy?.key_id === null ? `policy "${policy.name}"` : `key "${key.name}"`
  // A policy that has gone permits nothing.
  const rules = policy?.ended_at === null ? policy.rules : { ...NO_RULES, allowed_tools: [] }
  return [{ type: 'policy', id: key.policy_id, label, rules }]
}

function mandateLayer(mandate: Mandate | undefined): RuleLayer[] {
  return mandate ? [{ type: 'mandate', id: mandate.id, label: `mandate "${mandate.name}"`, rules: mandate.rules }] : []
}
