import { Permissions } from '../../policy/permissions.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { RuleSet } from '../../store/ledger/rule-sets.ts'
import type { Server } from '../../store/registry/entities.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { Agent } from './agent.ts'

/** The rules in force for a key on a server. Keys under the same policies and limits share them. */
export interface Terms {
  permissions: Permissions
  ruleSet: RuleSet
}

const limitsOf = ({ accounts }: Agent): object[] => accounts.map(({ type, limits }) => ({ type, ...limits }))

/** Within one revision, equal names mean equal terms. */
export const termsName = (agent: Agent, server: Server): string =>
  JSON.stringify([server.id, agent.key.policy_id, agent.layers.map(({ id }) => id), limitsOf(agent)])

export function termsFor(agent: Agent, server: Server): Terms {
  const { id, name, price_micro_usd_per_call, tool_prices, pin } = server
  const rules = canonicalText({
    server: { id, name, price_micro_usd_per_call, tool_prices, pin, ...server.rules },
    key_policy_id: agent.key.policy_id,
    layers: agent.layers.map(({ type, id, rules }) => ({ type, id, ...rules })),
    limits: limitsOf(agent),
  })
  const sha256 = nodeCrypto.sha256(rules)
  const own = { type: 'server' as const, id, label: `server "${name}"`, rules: server.rules }
  return {
    permissions: new Permissions(server, [own, ...agent.layers]),
    ruleSet: { sha256, rules, policy: canonicalText({ id: agent.key.policy_id, sha256 }) },
  }
}

export const priceOf = ({ tool_prices, price_micro_usd_per_call }: Server, tool: string): number =>
  Object.hasOwn(tool_prices, tool)
    ? Math.max(tool_prices[tool] as number, price_micro_usd_per_call)
    : price_micro_usd_per_call
