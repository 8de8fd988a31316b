/**
 * Merges something as it was at a backup with how it is now, so that it permits nothing that either forbids. A member
 * that is not listed here stays as it is now, which can never loosen it, so a new kind of guard is safe by default.
 */
import { PERIODS } from '../../policy/periods.ts'
import type { Rules } from '../../policy/rules.ts'
import type { Limits } from '../../policy/spending.ts'
import type { Key, Mandate, Policy, Server, Target } from '../registry/entities.ts'

export type Merge<T> = (then: T, now: T) => T

function members<T extends object>(merges: { [Name in keyof T]?: Merge<T[Name]> }): Merge<T> {
  return (then, now) => {
    const merged = { ...now }
    for (const name in merges) merged[name] = (merges[name] as Merge<T[typeof name]>)(then[name], now[name])
    return merged
  }
}

const asThen = <T>(then: T): T => then
const both = <T>(then: T, now: T): T => then && now
const either = <T>(then: T, now: T): T => now || then
const lower = <T>(then: T, now: T): T => (now == null || (then != null && then < now) ? then : now)

function strongest<T>(...weakestFirst: T[]): Merge<T | null | undefined> {
  return (then, now) => (weakestFirst.indexOf(now as T) > weakestFirst.indexOf(then as T) ? now : then)
}

function union<List extends unknown[] | undefined>(then: List, now: List): List {
  if (!then || !now) return then ?? now
  return [...new Map([...then, ...now].map((entry) => [JSON.stringify(entry), entry])).values()] as List
}

/** Null permits everything. Lists with patterns cannot be compared entry by entry. */
function narrower(then: string[] | null, now: string[] | null): string[] | null {
  if (!then || !now) return then ?? now
  const shared = then.filter((entry) => now.includes(entry))
  return shared.length === then.length || [...then, ...now].every((entry) => /^[\w.-]+$/.test(entry)) ? shared : now
}

const ruleMembers = members<Rules>({
  allowed_tools: narrower,
  require_approval_for: union,
  argument_rules: union,
  denied_tools: union,
  paths_under: (then, now) => (now?.length ? now : then),
  secrets: strongest('redact', 'block'),
  flow: strongest('approve', 'deny'),
})

/** Beside a tool allowlist, no list of prompts or resources permits none. */
const rules: Merge<Rules> = (then, now) => {
  const merged = ruleMembers(then, now)
  for (const list of ['allowed_prompts', 'allowed_resources'] as const) {
    const [before, current] = [then, now].map((rules) => rules[list] ?? (rules.allowed_tools && []))
    const entries = narrower(before ?? null, current ?? null)
    merged[list] = entries?.length === 0 && then[list] === null && merged.allowed_tools ? null : entries
  }
  return merged
}

const limits = members<Limits>({
  budgets: (then, now) =>
    Object.fromEntries(
      PERIODS.map((period) => [period, lower(then[period], now[period])]).filter(([, budget]) => budget !== undefined),
    ),
  rate_per_minute: lower,
  breaker_micro_usd_per_minute: lower,
})

const serverMembers = members<Server>({
  ended_at: asThen,
  timeout_ms: asThen,
  enabled: both,
  allow_private: both,
  pin: either,
  max_response_bytes: lower,
  // A lower price would stretch every budget.
  price_micro_usd_per_call: Math.max,
  tool_prices: (then, now) =>
    Object.fromEntries([...Object.entries(then), ...Object.entries(now)].sort(([, a], [, b]) => a - b)),
  rules,
})

/** One that was removed comes back disabled. Any other keeps its current name, which the current guards go by. */
export const stricterServer: Merge<Server> = (then, now) =>
  serverMembers(then, now.ended_at === null ? now : { ...now, name: then.name, enabled: false })

/** A command's arguments and a credential's scope are guards that we cannot judge, so they stay as they are now. */
export const stricterTarget: Merge<Target> = (then, now) =>
  then.transport === 'stdio' && now.transport === 'stdio'
    ? { ...now, unconfined: both(then.unconfined, now.unconfined), sandbox: either(then.sandbox, now.sandbox) }
    : now

export const stricterPolicy: Merge<Policy> = members<Policy>({ name: asThen, ended_at: asThen, rules })

export const stricterMandate: Merge<Mandate> = members<Mandate>({
  name: asThen,
  ended_at: either,
  expires_at: lower,
  limits,
  rules,
})

export const stricterKey: Merge<Key> = members<Key>({
  name: asThen,
  ended_at: either,
  expires_at: lower,
  policy_id: either,
  mandate_id: either,
  server_ids: narrower,
  limits,
})
