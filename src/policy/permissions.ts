import { foldCase } from '../wire/fold-case.ts'
import type { JsonNode } from '../wire/json.ts'
import { type Miss, missOfPaths, missOfRule } from './argument-checks.ts'
import { type KnownTool, type KnownTools, UNKNOWN_TOOL } from './known-tool.ts'
import { resourceMatcher, templateMatcher } from './resource-patterns.ts'
import type { ArgumentRule, RuleLayer, Rules } from './rules.ts'
import { isClass, ToolList, withoutClass } from './tool-entries.ts'

/** Names one rule of one layer. */
export interface RuleName {
  type: RuleLayer['type']
  id: string
  name: keyof Rules
  /** The entry that matched. Absent when it was the lack of one that decided. */
  entry?: string
}

/** A rule that asks for a person. */
export interface Gate {
  name: keyof Rules
  isAgentfiles: boolean
}

export interface Decision {
  verdict: 'allow' | 'approve' | 'deny'
  reason: string
  /** The rule that decided; absent when nothing stood in the way. */
  rule?: RuleName
  /** With `approve`, every rule that asks for it. */
  gates?: Gate[]
}

interface ServerFacts {
  id: string
  name: string
  tool_prices: Record<string, number>
}

type Test = (name: string) => boolean

/** A layer narrowed to one server. */
interface Scope {
  layer: RuleLayer
  allowed: ToolList | undefined
  denied: ToolList
  gated: ToolList
  argumentRules: [ToolList, ArgumentRule][]
  prompt: Test
  resource: Test
  template: Test
}

/** Most lists are empty, and there is a scope for each layer of each key on each server. */
const NO_ENTRIES = new ToolList([], { server: { id: '', name: '' }, isServersOwn: false, isGuard: true })
const [ALWAYS, NEVER]: [Test, Test] = [() => true, () => false]

export const ALLOW: Decision = { verdict: 'allow', reason: 'Every rule permits it.' }

export const ruleName = ({ type, id }: RuleLayer, name: keyof Rules, entry?: string): RuleName =>
  entry === undefined ? { type, id, name } : { type, id, name, entry }

export const denial = (rule: RuleName, reason: string): Decision => ({ verdict: 'deny', reason, rule })

/** One more rule asks for a person, who is told all the reasons. */
export function withGate({ gates = [], reason }: Decision, layer: RuleLayer, rule: RuleName, why: string): Decision {
  const gate = { name: rule.name, isAgentfiles: layer.author === 'agentfile' }
  return { verdict: 'approve', reason: gates.length > 0 ? `${reason} ${why}` : why, rule, gates: [...gates, gate] }
}

function scopeOf(server: ServerFacts, layer: RuleLayer): Scope {
  const { allowed_tools, allowed_prompts, allowed_resources, ...guards } = layer.rules
  const permitting = { server, isServersOwn: layer.type === 'server', isGuard: false }
  const guard = (entries: string[]): ToolList =>
    entries.length === 0 ? NO_ENTRIES : new ToolList(entries, { ...permitting, isGuard: true })
  const unlisted = allowed_tools === null ? ALWAYS : NEVER
  const prompts = allowed_prompts && new ToolList(allowed_prompts.map(withoutClass), permitting)
  return {
    layer,
    allowed: allowed_tools ? new ToolList(allowed_tools, permitting) : undefined,
    denied: guard(guards.denied_tools ?? []),
    gated: guard(guards.require_approval_for),
    argumentRules: guards.argument_rules.map((rule) => [guard([rule.tool]), rule]),
    prompt: prompts ? (name) => prompts.match(name) !== undefined : unlisted,
    resource: allowed_resources ? resourceMatcher(allowed_resources) : unlisted,
    template: allowed_resources ? templateMatcher(allowed_resources) : unlisted,
  }
}

/** A server's own rules are the same for every key. */
const serverScopes = new WeakMap<ServerFacts, Scope>()

function serversScope(server: ServerFacts, layer: RuleLayer): Scope {
  const kept = serverScopes.get(server)
  const scope = kept?.layer.rules === layer.rules ? kept : scopeOf(server, layer)
  serverScopes.set(server, scope)
  return scope
}

/** The entries that hold a tool back. A misspelt one holds nothing back. */
export function guardEntries(rules: Rules): string[] {
  return [...(rules.denied_tools ?? []), ...rules.require_approval_for, ...rules.argument_rules.map(({ tool }) => tool)]
}

/** Whether these rules go by the tools' definitions, which must then be read from the record. */
export function needsKnownTools(rules: Rules): boolean {
  if (rules.flow || rules.paths_under || rules.argument_rules.some((rule) => rule.when_argument)) return true
  return [...(rules.allowed_tools ?? []), ...guardEntries(rules)].some(isClass)
}

const mayHoldCalls = ({ layer: { rules } }: Scope): boolean =>
  rules.require_approval_for.length > 0 || rules.argument_rules.length > 0 || rules.paths_under !== undefined

/** What one key may do on one server. */
export class Permissions {
  readonly #scopes: Scope[]
  readonly #holding: Scope[]
  readonly #tools: KnownTools
  /** Tools that a guard or a price names, by their case-folded names. */
  readonly #special = new Map<string, Set<string>>()

  constructor(server: ServerFacts, layers: RuleLayer[], tools: KnownTools = new Map()) {
    this.#scopes = layers.map((layer) =>
      layer.type === 'server' ? serversScope(server, layer) : scopeOf(server, layer),
    )
    this.#holding = this.#scopes.filter(mayHoldCalls)
    this.#tools = tools
    const guards = this.#scopes.flatMap((scope) => [scope.denied, scope.gated, ...scope.argumentRules.map(([l]) => l)])
    for (const tool of [...guards.flatMap(({ names }) => [...names.keys()]), ...Object.keys(server.tool_prices)]) {
      this.#special.set(foldCase(tool), (this.#special.get(foldCase(tool)) ?? new Set<string>()).add(tool))
    }
  }

  listsTool(tool: string): boolean {
    const known = this.#tools.get(tool)
    return this.#scopes.every(
      ({ allowed, denied }) => (!allowed || allowed.match(tool, known)) && !denied.match(tool, known),
    )
  }

  listsPrompt(name: string): boolean {
    return this.#scopes.every((scope) => scope.prompt(name))
  }

  listsResource(uri: string): boolean {
    return this.#scopes.every((scope) => scope.resource(uri))
  }

  listsTemplate(uriTemplate: string): boolean {
    return this.#scopes.every((scope) => scope.template(uriTemplate))
  }

  /** False if some layer closes the whole capability, which is then not advertised. */
  offers(what: 'prompts' | 'resources'): boolean {
    return this.#scopes.every(({ layer: { rules } }) => {
      const allowed = rules[`allowed_${what}`]
      return allowed ? allowed.length > 0 : rules.allowed_tools === null
    })
  }

  /** The entry of each allowlist that takes in this tool. */
  permittedBy(tool: string): RuleName[] {
    return this.#scopes.flatMap(({ layer, allowed }) => {
      const entry = allowed?.match(tool, this.#tools.get(tool))
      return entry === undefined ? [] : ruleName(layer, 'allowed_tools', entry)
    })
  }

  /** Whether every call of this tool waits for a person, whatever its arguments. */
  gatesTool(tool: string): boolean {
    return this.#holding.some(({ gated }) => gated.match(tool, this.#tools.get(tool)))
  }

  /** The subject is left out of the reason: a URI is the caller's data. */
  decideRead(what: 'prompt' | 'resource' | 'template', subject: string): Decision {
    const { layer } = this.#scopes.find((candidate) => !candidate[what](subject)) ?? {}
    if (!layer) return ALLOW
    const noun = what === 'prompt' ? 'prompt' : 'resource'
    const reason = `That ${noun} is not permitted by ${layer.label}. Use one from ${noun}s/list.`
    return denial(ruleName(layer, `allowed_${noun}s`), reason)
  }

  decideTool(tool: string, args: JsonNode | undefined): Decision | Promise<Decision> {
    const known = this.#tools.get(tool) ?? UNKNOWN_TOOL
    for (const { layer, allowed, denied } of this.#scopes) {
      const entry = denied.match(tool, known)
      if (entry === undefined && (!allowed || allowed.match(tool, known))) continue
      const reason = `The tool "${tool}" is not permitted by ${layer.label}. Use one from tools/list.`
      return denial(ruleName(layer, entry === undefined ? 'allowed_tools' : 'denied_tools', entry), reason)
    }
    const ruled = this.#ruledSpelling(tool)
    if (ruled)
      return { verdict: 'deny', reason: `The tool "${tool}" differs only in case from "${ruled}". Use that name.` }
    return this.#holding.length === 0 ? ALLOW : this.#applyGuards(tool, known, args)
  }

  /** A server that ignores case would run a ruled tool under this name, unless the operator lists both as tools. */
  #ruledSpelling(tool: string): string | undefined {
    const spellings = this.#special.size > 0 ? this.#special.get(foldCase(tool)) : undefined
    if (!spellings || spellings.has(tool)) return undefined
    const listsAll = ({ layer, allowed }: Scope): boolean =>
      layer.author !== 'agent' && [tool, ...spellings].every((name) => allowed?.names.has(name))
    return this.#scopes.some(listsAll) ? undefined : [...spellings][0]
  }

  async #applyGuards(tool: string, known: KnownTool, args: JsonNode | undefined): Promise<Decision> {
    let decision = ALLOW
    for (const { layer, gated, argumentRules } of this.#holding) {
      const gate = gated.match(tool, known)
      if (gate !== undefined) {
        const why = `The tool "${tool}" needs approval under ${layer.label}.`
        decision = withGate(decision, layer, ruleName(layer, 'require_approval_for', gate), why)
      }
      const broken = ({ reason }: Miss): string =>
        `The arguments of "${tool}" break a rule of ${layer.label}: ${reason}.`
      const { paths_under } = layer.rules
      const stray = paths_under && (await missOfPaths(paths_under, known, args))
      if (stray) return denial(ruleName(layer, 'paths_under', paths_under.join(', ')), broken(stray))
      for (const [tools, rule] of argumentRules) {
        const miss = tools.match(tool, known) && (await missOfRule(rule, known, args))
        if (!miss) continue
        const name = ruleName(layer, 'argument_rules', rule.tool)
        if (miss.outcome === 'ambiguous' || rule.otherwise === 'deny') return denial(name, broken(miss))
        decision = withGate(decision, layer, name, broken(miss))
      }
    }
    return decision
  }
}
