import { foldCase } from '../wire/fold-case.ts'
import type { JsonNode } from '../wire/json.ts'
import { resourceMatcher, templateMatcher } from './resource-patterns.ts'
import type { ArgumentRule, Rules } from './rules.ts'

export const SERVER_NAME: RegExp = /^(?!.*__)[a-z0-9][a-z0-9_-]{0,31}$/

/** One owner's rules. A request must pass every layer. */
export interface RuleLayer {
  type: 'server' | 'policy' | 'mandate'
  id: string
  /** How messages name the owner, such as `policy "readers"`. */
  label: string
  rules: Rules
}

export interface Decision {
  verdict: 'allow' | 'approve' | 'deny'
  reason: string
  /** The layer and rule that decided; absent when nothing stood in the way. */
  rule?: { type: RuleLayer['type']; id: string; name: keyof Rules }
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
  tools: Set<string> | undefined
  prompt: Test
  resource: Test
  template: Test
  gated: Set<string>
  argumentRules: Map<string, ArgumentRule[]>
}

const ALLOW: Decision = { verdict: 'allow', reason: 'Every rule permits it.' }

function decided(verdict: Decision['verdict'], { layer }: Scope, name: keyof Rules, reason: string): Decision {
  return { verdict, reason, rule: { type: layer.type, id: layer.id, name } }
}

/** The name that a `name` or `server/name` entry stands for on this server, if any. */
function nameOn(server: ServerFacts, layer: RuleLayer, entry: string): string[] {
  const slash = entry.indexOf('/')
  const prefix = entry.slice(0, Math.max(slash, 0))
  if (layer.type === 'server' || !SERVER_NAME.test(prefix)) return [entry]
  return prefix === server.name || prefix === server.id ? [entry.slice(slash + 1)] : []
}

function scopeOf(server: ServerFacts, layer: RuleLayer): Scope {
  const { allowed_tools, allowed_prompts, allowed_resources, require_approval_for, argument_rules } = layer.rules
  const permitted = (entries: string[]): Set<string> => new Set(entries.flatMap((e) => nameOn(server, layer, e)))
  // A tool's own name may hold a slash, so an entry that restricts applies under both readings.
  const restricted = (entry: string): Set<string> => new Set([entry, ...nameOn(server, layer, entry)])
  const unlisted: Test = () => allowed_tools === null
  const prompts = allowed_prompts && permitted(allowed_prompts)
  const argumentRules = new Map<string, ArgumentRule[]>()
  for (const rule of argument_rules) {
    for (const tool of restricted(rule.tool)) argumentRules.set(tool, [...(argumentRules.get(tool) ?? []), rule])
  }
  return {
    layer,
    tools: allowed_tools ? permitted(allowed_tools) : undefined,
    prompt: prompts ? (name) => prompts.has(name) : unlisted,
    resource: allowed_resources ? resourceMatcher(allowed_resources) : unlisted,
    template: allowed_resources ? templateMatcher(allowed_resources) : unlisted,
    gated: new Set(require_approval_for.flatMap((entry) => [...restricted(entry)])),
    argumentRules,
  }
}

type ArgumentCheck = ReturnType<typeof import('./argument-schema.ts').compileArgumentSchema>

const compiledRules = new WeakMap<ArgumentRule, ArgumentCheck>()

/** The validator is large, so it loads when the first argument rule is met. */
async function checkFor(rule: ArgumentRule): Promise<ArgumentCheck> {
  const check = compiledRules.get(rule) ?? (await import('./argument-schema.ts')).compileArgumentSchema(rule.schema)
  compiledRules.set(rule, check)
  return check
}

/** What one key may do on one server. */
export class Permissions {
  readonly #scopes: Scope[]
  /** Tools with a gate, argument rule or price of their own, by their case-folded names. */
  readonly #special = new Map<string, Set<string>>()

  constructor(server: ServerFacts, layers: RuleLayer[]) {
    this.#scopes = layers.map((layer) => scopeOf(server, layer))
    const ruled = this.#scopes.flatMap((scope) => [...scope.gated, ...scope.argumentRules.keys()])
    for (const tool of [...ruled, ...Object.keys(server.tool_prices)]) {
      this.#special.set(foldCase(tool), (this.#special.get(foldCase(tool)) ?? new Set<string>()).add(tool))
    }
  }

  listsTool(tool: string): boolean {
    return this.#scopes.every(({ tools }) => !tools || tools.has(tool))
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

  /** The subject is left out of the reason: a URI is the caller's data. */
  decideRead(what: 'prompt' | 'resource' | 'template', subject: string): Decision {
    const scope = this.#scopes.find((candidate) => !candidate[what](subject))
    if (!scope) return ALLOW
    const noun = what === 'prompt' ? 'prompt' : 'resource'
    const reason = `That ${noun} is not permitted by ${scope.layer.label}. Use one from ${noun}s/list.`
    return decided('deny', scope, `allowed_${noun}s`, reason)
  }

  decideTool(tool: string, args: JsonNode | undefined): Decision | Promise<Decision> {
    for (const scope of this.#scopes) {
      if (!scope.tools || scope.tools.has(tool)) continue
      const reason = `The tool "${tool}" is not permitted by ${scope.layer.label}. Use one from tools/list.`
      return decided('deny', scope, 'allowed_tools', reason)
    }
    const spellings = this.#special.size > 0 ? this.#special.get(foldCase(tool)) : undefined
    if (!spellings) return ALLOW
    // A server that ignores case would run the ruled tool under this spelling.
    if (!spellings.has(tool) && !this.#scopes.some(({ tools }) => tools && [...spellings].every((s) => tools.has(s)))) {
      return {
        verdict: 'deny',
        reason: `The tool "${tool}" differs only in case from "${[...spellings][0]}". Use that name.`,
      }
    }
    return this.#applyToolRules(tool, args)
  }

  async #applyToolRules(tool: string, args: JsonNode | undefined): Promise<Decision> {
    let decision = ALLOW
    for (const scope of this.#scopes) {
      if (scope.gated.has(tool)) {
        decision = decided(
          'approve',
          scope,
          'require_approval_for',
          `The tool "${tool}" needs approval under ${scope.layer.label}.`,
        )
      }
      for (const rule of scope.argumentRules.get(tool) ?? []) {
        const verdict = (await checkFor(rule))(args)
        if (verdict.outcome === 'pass') continue
        const reason = `The arguments of "${tool}" break a rule of ${scope.layer.label}: ${verdict.reason}.`
        if (verdict.outcome === 'ambiguous' || rule.otherwise === 'deny')
          return decided('deny', scope, 'argument_rules', reason)
        decision = decided('approve', scope, 'argument_rules', reason)
      }
    }
    return decision
  }
}
