/** The one check that a guard guards something, for servers, keys, policies, mandates and `doctor`. */
import { loadAgents } from '../../gateway/keys/agent.ts'
import { knownToolsOf } from '../../gateway/keys/known-tools.ts'
import type { KnownTools } from '../../policy/known-tool.ts'
import { type Guard, guardsOf, type Listing, RuleReview } from '../../policy/review-rules.ts'
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { restrictsNothing } from './fields.ts'

export type Warned<View> = View & { warnings: string[] }

interface Saving<Owner> {
  /** What is stored now. A guard that it already has is not refused again. */
  before?: Owner
  allow_unknown_tools?: boolean
}

async function listingsOf(store: Store, servers: Server[]): Promise<Listing[]> {
  const listings: Listing[] = []
  for (const server of servers) listings.push({ server, tools: await knownToolsOf(store, server.id) })
  return listings
}

function checkGuards(review: RuleReview, guards: Guard[], stored: Guard[], isAllowed = false): string[] {
  const old = new Set(stored.map((guard) => JSON.stringify(guard)))
  const warnings = guards.flatMap((guard) => {
    const fault = review.faultOf(guard)
    if (!fault) return []
    if (isAllowed || old.has(JSON.stringify(guard))) return `A rule guards nothing: ${fault}.`
    const remedy = 'To save it anyway, add --allow-unknown-tools (allow_unknown_tools in the API).'
    throw new Problem('unknown_name', `This rule would guard nothing, so nothing was saved: ${fault}. ${remedy}`)
  })
  return [...new Set(warnings)]
}

/** Refuses a new guard of a key, policy or mandate that matches no known tool. Returns warnings. */
export async function reviewRules(
  store: Store,
  rules: Rules,
  { before, allow_unknown_tools, mayUse = () => true }: Saving<Rules> & { mayUse?: (server: Server) => boolean },
): Promise<string[]> {
  if (restrictsNothing(rules)) return []
  const review = new RuleReview(await listingsOf(store, (await store.servers.registered()).filter(mayUse)), false)
  const warnings = checkGuards(review, guardsOf(rules), guardsOf(before ?? NO_RULES), allow_unknown_tools)
  return [...warnings, ...review.notes(rules, before)]
}

/** The same for a server's own rules, labels and prices. `tools` is a listing that is not on record yet. */
export async function reviewServerRules(
  store: Store,
  server: Server,
  { before, allow_unknown_tools, tools }: Saving<Server> & { tools?: KnownTools },
): Promise<string[]> {
  const listing = { server, tools: tools ?? (await knownToolsOf(store, server.id)) }
  const review = new RuleReview([listing], true)
  const stored = before ? guardsOf(before.rules, before.labels) : []
  const warnings = checkGuards(review, guardsOf(server.rules, server.labels), stored, allow_unknown_tools)
  const unpriced = Object.keys(server.tool_prices).filter((tool) => listing.tools.size > 0 && !listing.tools.has(tool))
  if (unpriced.length > 0) warnings.push(`A price is set for ${unpriced.join(', ')}, which the server does not list.`)
  return [...warnings, ...review.notes(server.rules, before?.rules)]
}

/** A sentence for each stored guard that matches no tool on record. */
export async function unmatchedGuardsInStore(store: Store): Promise<string[]> {
  const listings = await listingsOf(store, await store.servers.registered())
  const faults = (owner: string, review: RuleReview, guards: Guard[]): string[] =>
    [...new Set(guards.flatMap((guard) => review.faultOf(guard) ?? []))].map((fault) => `In ${owner}, ${fault}.`)
  const shared = new RuleReview(listings, false)
  const now = Date.now()
  const keys = (await store.keys.current(now)).filter(({ policy_id, run }) => policy_id && !run)
  const owners = [
    ...(await store.policies.live()).flatMap((policy) => (policy.key_id ? [] : { ...policy, type: 'policy' })),
    ...(await store.mandates.live()).map((mandate) => ({ ...mandate, type: 'mandate' })),
    ...(await loadAgents(store, keys)).flatMap(({ key, policy, refusal }) =>
      policy?.key_id && !key.parent_id && !refusal(now) ? { ...policy, type: 'key' } : [],
    ),
  ]
  return [
    ...listings.flatMap((listing) => {
      const { name, rules, labels } = listing.server as Server
      return faults(`the server "${name}"`, new RuleReview([listing], true), guardsOf(rules, labels))
    }),
    ...owners.flatMap(({ type, name, rules }) => faults(`the ${type} "${name}"`, shared, guardsOf(rules))),
  ]
}
