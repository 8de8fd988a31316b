import { FlowLabels } from '../../policy/flow-labels.ts'
import type { KnownTools } from '../../policy/known-tool.ts'
import { needsKnownTools, Permissions } from '../../policy/permissions.ts'
import type { RuleLayer } from '../../policy/rules.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { RuleSet } from '../../store/ledger/rule-sets.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { Agent } from './agent.ts'
import { knownToolsOf } from './known-tools.ts'

/** The rules in force for a key on a server. Keys under the same policies and limits share them. */
export interface Terms {
  permissions: Permissions
  ruleSet: RuleSet
  /** The strictest layer that has the flow rule. */
  flow: { layer: RuleLayer; labels: FlowLabels } | undefined
  /** The strictest layer that looks for secrets. */
  secrets: RuleLayer | undefined
}

const limitsOf = ({ accounts }: Agent): object[] => accounts.map(({ type, limits }) => ({ type, ...limits }))

/** Within one revision, equal names mean equal terms. */
export const termsName = (agent: Agent, server: Server): string =>
  JSON.stringify([server.id, agent.key.policy_id, agent.layers.map(({ id }) => id), limitsOf(agent)])

/** Reads the server's tools only for rules that go by their definitions. */
export async function loadTerms(store: Store, agent: Agent, server: Server): Promise<Terms> {
  const isNeeded = [server, ...agent.layers].some(({ rules }) => needsKnownTools(rules))
  return termsFor(agent, server, isNeeded ? await knownToolsOf(store, server.id) : new Map())
}

function termsFor(agent: Agent, server: Server, tools: KnownTools): Terms {
  const { id, name, price_micro_usd_per_call, tool_prices, pin, labels, meters } = server
  const rules = canonicalText({
    server: { id, name, price_micro_usd_per_call, tool_prices, pin, labels, meters, ...server.rules },
    key_policy_id: agent.key.policy_id,
    layers: agent.layers.map(({ type, id, rules }) => ({ type, id, ...rules })),
    limits: limitsOf(agent),
  })
  const sha256 = nodeCrypto.sha256(rules)
  const author = server.run_id === null ? undefined : 'agentfile'
  const own: RuleLayer = { type: 'server', id, label: `server "${name}"`, rules: server.rules, author }
  const layers = [own, ...agent.layers]
  // Among equals, the operator's rule goes before an Agentfile's, which its time-out could lift.
  const strictest = (rule: 'flow' | 'secrets', strict: string): RuleLayer | undefined => {
    const having = layers.filter(({ rules }) => rules[rule])
    return having.find(({ rules }) => rules[rule] === strict) ?? having.find(({ author }) => !author) ?? having[0]
  }
  const flowLayer = strictest('flow', 'deny')
  return {
    permissions: new Permissions(server, layers, tools),
    ruleSet: { sha256, rules, policy: canonicalText({ id: agent.key.policy_id, sha256 }) },
    flow: flowLayer && { layer: flowLayer, labels: new FlowLabels(server, tools) },
    secrets: strictest('secrets', 'block'),
  }
}

export const priceOf = ({ tool_prices, price_micro_usd_per_call }: Server, tool: string): number =>
  Object.hasOwn(tool_prices, tool)
    ? Math.max(tool_prices[tool] as number, price_micro_usd_per_call)
    : price_micro_usd_per_call
