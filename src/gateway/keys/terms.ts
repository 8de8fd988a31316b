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

const NO_TOOLS: KnownTools = new Map()

const limitsOf = ({ accounts }: Agent): object[] => accounts.map(({ type, limits }) => ({ type, ...limits }))

/** Within one revision, equal names mean equal terms. */
export const termsName = (agent: Agent, server: Server): string =>
  JSON.stringify([server.id, agent.key.policy_id, agent.layers.map(({ id }) => id), limitsOf(agent)])

type Guards = Omit<Terms, 'ruleSet'>

/** Keys that differ only in their limits share these. A server is read afresh at each revision, and takes them with it. */
const sharedGuards = new WeakMap<Server, Map<string, Guards>>()

export async function loadTerms(store: Store, agent: Agent, server: Server): Promise<Terms> {
  const byLayers = sharedGuards.get(server) ?? new Map<string, Guards>()
  sharedGuards.set(server, byLayers)
  const name = agent.layers.map(({ id }) => id).join()
  const guards = byLayers.get(name) ?? (await loadGuards(store, agent, server))
  byLayers.set(name, guards)
  return { ...guards, ruleSet: ruleSetOf(agent, server) }
}

/** Reads the server's tools only for rules that go by their definitions. */
async function loadGuards(store: Store, agent: Agent, server: Server): Promise<Guards> {
  const author = server.run_id === null ? undefined : 'agentfile'
  const own: RuleLayer = {
    type: 'server',
    id: server.id,
    label: `server "${server.name}"`,
    rules: server.rules,
    author,
  }
  const layers = [own, ...agent.layers]
  const tools = layers.some(({ rules }) => needsKnownTools(rules)) ? await knownToolsOf(store, server.id) : NO_TOOLS
  // Among equals, the operator's rule goes before an Agentfile's, which its time-out could lift.
  const strictest = (rule: 'flow' | 'secrets', strict: string): RuleLayer | undefined => {
    const having = layers.filter(({ rules }) => rules[rule])
    return having.find(({ rules }) => rules[rule] === strict) ?? having.find(({ author }) => !author) ?? having[0]
  }
  const flowLayer = strictest('flow', 'deny')
  return {
    permissions: new Permissions(server, layers, tools),
    flow: flowLayer && { layer: flowLayer, labels: labelsOf(server, tools) },
    secrets: strictest('secrets', 'block'),
  }
}

const sharedLabels = new WeakMap<Server, FlowLabels>()

function labelsOf(server: Server, tools: KnownTools): FlowLabels {
  if (!sharedLabels.has(server)) sharedLabels.set(server, new FlowLabels(server, tools))
  return sharedLabels.get(server) as FlowLabels
}

function ruleSetOf(agent: Agent, server: Server): RuleSet {
  const { id, name, price_micro_usd_per_call, tool_prices, pin, labels, meters } = server
  const rules = canonicalText({
    server: { id, name, price_micro_usd_per_call, tool_prices, pin, labels, meters, ...server.rules },
    key_policy_id: agent.key.policy_id,
    layers: agent.layers.map(({ type, id, rules }) => ({ type, id, ...rules })),
    limits: limitsOf(agent),
  })
  const sha256 = nodeCrypto.sha256(rules)
  return { sha256, rules, policy: canonicalText({ id: agent.key.policy_id, sha256 }) }
}

export const priceOf = ({ tool_prices, price_micro_usd_per_call }: Server, tool: string): number =>
  Object.hasOwn(tool_prices, tool)
    ? Math.max(tool_prices[tool] as number, price_micro_usd_per_call)
    : price_micro_usd_per_call
