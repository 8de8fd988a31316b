import { type Ending, endingOf, statusAt } from '../../policy/liveness.ts'
import { Refusal } from '../../policy/refusal.ts'
import { NO_RULES, type RuleLayer } from '../../policy/rules.ts'
import type { Account } from '../../policy/spending.ts'
import type { Key, Mandate, Person, Policy, Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'

type Holder = Key | Mandate | Person

/** A key with all that binds it, as the store had it at one revision. */
export interface Agent {
  key: Key
  /** The key itself, then each key that it was delegated from. */
  lineage: Key[]
  /** The key's own, or the named one that it has. */
  policy: Policy | undefined
  mandate: Mandate | undefined
  owner: Person | undefined
  personId: string | undefined
  /** Set for the keys of a `sablegw run`. */
  runId: string | undefined
  /** Every call counts in all of these. */
  accounts: Account[]
  /** The policies of the lineage, then the mandate, then the owner's policy. */
  layers: RuleLayer[]
  /** How it has ended, or will: with any ancestor, its mandate, its owner or its run. */
  ending: (Ending<Holder> & { cause: string }) | undefined
  /** Why the key no longer works, if it does not. */
  refusal(now: number): Refusal | undefined
  mayUse(server: Server): boolean
}

interface Related {
  keys: Map<string, Key>
  policies: Map<string, Policy>
  mandates: Map<string, Mandate>
  people: Map<string, Person>
  deadProcesses: Set<string>
}

export async function loadAgent(store: Store, key: Key): Promise<Agent> {
  return (await loadAgents(store, [key]))[0] as Agent
}

/** Reads what the keys share only once. */
export async function loadAgents(store: Store, keys: Key[]): Promise<Agent[]> {
  const related = await readRelated(store, keys)
  return keys.map((key) => agentOf(key, related))
}

async function readAll<T>(
  registry: { byIds(ids: string[]): Promise<Map<string, T>> },
  ids: (string | null | undefined)[],
): Promise<Map<string, T>> {
  const wanted = [...new Set(ids)].filter((id) => typeof id === 'string')
  return wanted.length > 0 ? registry.byIds(wanted) : new Map()
}

async function readRelated(store: Store, given: Key[]): Promise<Related> {
  const keys = new Map(given.map((key) => [key.id, key]))
  for (let level = given; level.length > 0; ) {
    const parentIds = level.map(({ parent_id }) => parent_id).filter((id) => !keys.has(id as string))
    level = [...(await readAll(store.keys, parentIds)).values()]
    for (const key of level) keys.set(key.id, key)
  }
  const all = [...keys.values()]
  const mandates = await readAll(
    store.mandates,
    all.map(({ mandate_id }) => mandate_id),
  )
  const people = await readAll(
    store.people,
    all.map(({ owner_id }) => owner_id),
  )
  const policies = await readAll(
    store.policies,
    [...all, ...people.values()].map(({ policy_id }) => policy_id),
  )
  const deadProcesses = new Set<string>()
  for (const id of new Set(all.flatMap(({ run, ended_at }) => (run && !ended_at ? run.process_id : [])))) {
    if (!(await store.presence.isAlive(id))) deadProcesses.add(id)
  }
  return { keys, policies, mandates, people, deadProcesses }
}

function agentOf(key: Key, { keys, policies, mandates, people, deadProcesses }: Related): Agent {
  const lineage = [key]
  let root = key
  while (root.parent_id) {
    root = keys.get(root.parent_id) as Key
    lineage.push(root)
  }
  const mandate = mandates.get(root.mandate_id as string)
  const owner = people.get(root.owner_id as string)
  const holders = [...lineage, mandate, owner].filter((holder) => holder !== undefined)
  const typeOf = (holder: Holder): Account['type'] =>
    holder === mandate ? 'mandate' : holder === owner ? 'person' : 'key'

  function explained(ending: Ending<Holder> | undefined): Agent['ending'] {
    if (root.run && deadProcesses.has(root.run.process_id) && ending?.status !== 'revoked') {
      return { status: 'revoked', by: root, from: Number.NEGATIVE_INFINITY, cause: "This key's run has ended" }
    }
    if (!ending) return undefined
    const { by, status, from } = ending
    if (by === owner) return { ...ending, cause: "This key's owner was removed" }
    const subject =
      by === key ? 'This key' : by === mandate ? "This key's mandate" : 'A key that this one was delegated from'
    const fate = status === 'revoked' ? 'was revoked' : `expired at ${new Date(from).toISOString()}`
    return { ...ending, cause: `${subject} ${fate}` }
  }

  const ending = explained(endingOf<Holder>(holders))
  const serverLists = [...lineage, owner].flatMap((holder) => (holder?.server_ids ? [holder.server_ids] : []))
  return {
    key,
    lineage,
    policy: policies.get(key.policy_id as string),
    mandate,
    owner,
    personId: owner?.id,
    runId: root.run?.id,
    accounts: holders.map((holder) => {
      const { id, name, limits, created_at } = holder
      return { id, name, limits, type: typeOf(holder), createdAt: Date.parse(created_at) }
    }),
    layers: [
      ...lineage.flatMap((holder) => policyLayer(policies, holder)),
      ...mandateLayer(mandate),
      ...policyLayer(policies, owner),
    ],
    ending,
    refusal: (now) =>
      ending && statusAt(ending, now) !== 'active'
        ? new Refusal(`key_${ending.status}`, `${ending.cause}. Ask the operator for a new key.`)
        : undefined,
    mayUse: (server) =>
      (server.run_id === null || server.run_id === root.run?.id) && serverLists.every((ids) => ids.includes(server.id)),
  }
}

function policyLayer(policies: Map<string, Policy>, holder: Key | Person | undefined): RuleLayer[] {
  if (!holder?.policy_id) return []
  const policy = policies.get(holder.policy_id)
  // A policy that has gone permits nothing.
  const rules = policy?.ended_at === null ? policy.rules : { ...NO_RULES, allowed_tools: [] }
  const layer = { type: 'policy' as const, id: holder.policy_id, rules }
  if (!policy?.key_id || !('hash' in holder)) return [{ ...layer, label: `policy "${policy?.name}"` }]
  const author = holder.run ? 'agentfile' : holder.parent_id ? 'agent' : undefined
  return [{ ...layer, label: `key "${holder.name}"`, author }]
}

function mandateLayer(mandate: Mandate | undefined): RuleLayer[] {
  return mandate ? [{ type: 'mandate', id: mandate.id, label: `mandate "${mandate.name}"`, rules: mandate.rules }] : []
}
