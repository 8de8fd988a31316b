/** Applies argument rules and `paths_under` to one call. */
import { foldCase } from '../wire/fold-case.ts'
import { type JsonNode, readJson } from '../wire/json.ts'
import type { Objection } from './argument-readings.ts'
import { underFolderSchema } from './argument-shorthands.ts'
import type { KnownTool } from './known-tool.ts'
import { sentPaths } from './path-arguments.ts'
import type { ArgumentRule } from './rules.ts'

export type Miss = Objection

type Check = ReturnType<typeof import('./argument-schema.ts').compileArgumentSchema>

const compiled = new WeakMap<object, Check>()

/** The validator is large, so it loads when the first rule is met. */
async function missOf(rule: object, schema: () => ArgumentRule['schema'], args?: JsonNode): Promise<Miss | undefined> {
  const check = compiled.get(rule) ?? (await import('./argument-schema.ts')).compileArgumentSchema(schema())
  compiled.set(rule, check)
  const verdict = check(args)
  return verdict.outcome === 'pass' ? undefined : verdict
}

/** Arguments that are no object cannot be searched, so every rule gets to refuse them. */
const isMalformed = (args: JsonNode | undefined): boolean => !!args && args.type !== 'object' && args.type !== 'null'

export async function missOfRule(rule: ArgumentRule, tool: KnownTool, args?: JsonNode): Promise<Miss | undefined> {
  if (rule.when_argument !== undefined && !isMalformed(args)) {
    const wanted = foldCase(rule.when_argument)
    if (![...tool.arguments, ...(args?.keys() ?? [])].some((name) => foldCase(name) === wanted)) return undefined
  }
  return missOf(rule, () => rule.schema, args)
}

export async function missOfPaths(folders: string[], tool: KnownTool, args?: JsonNode): Promise<Miss | undefined> {
  if (isMalformed(args)) return { outcome: 'ambiguous', reason: 'the arguments must be an object' }
  const paths = sentPaths(args, tool.paths)
  if (!paths) return { outcome: 'ambiguous', reason: 'the arguments hold too many values for a rule to check' }
  // A tool that is given no path falls back on a folder of its own choice.
  if (paths.length === 0 && !tool.paths.some((name) => tool.arguments.includes(name))) return undefined
  const gathered = readJson(Buffer.from(`{"paths":[${paths}]}`))
  if (!(await missOf(folders, () => underFolderSchema('paths', ...folders), gathered))) return undefined
  const named = tool.paths.length > 0 ? ` (${tool.paths.slice(0, 8).join(', ').slice(0, 200)})` : ''
  return {
    outcome: 'fail',
    reason: `each path${named} must be absolute and under ${folders.join(' or ')}, without ".."`,
  }
}
