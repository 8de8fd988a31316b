import { z } from 'zod'
import { underFolderSchema } from '../../policy/argument-shorthands.ts'
import { RESOURCE_PATTERN_START } from '../../policy/resource-patterns.ts'
import { decodings } from '../../policy/resource-uri.ts'
import type { Rules } from '../../policy/rules.ts'
import { entryFault, isPattern } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import { given } from '../change.ts'
import { orDefault, toolName } from '../fields.ts'

const MAX_ENTRIES = 256
const MAX_TOOL_ENTRIES = 5000

const listOf = (entry: z.ZodType<string, string>, max: number = MAX_ENTRIES): z.ZodType<string[], string[]> =>
  z
    .array(entry)
    .max(max, `must have at most ${max} entries`)
    .transform((entries) => [...new Set(entries)])

const toolEntry = toolName.superRefine((entry, context) => {
  const message = entryFault(entry)
  if (message) context.addIssue({ code: 'custom', message })
})

/** Each is a name, a pattern with `*` or a class, with an optional `server/` before it. */
export const toolEntries = listOf(toolEntry, MAX_TOOL_ENTRIES).refine(
  (entries) => entries.filter(isPattern).length <= MAX_ENTRIES,
  `must have at most ${MAX_ENTRIES} patterns`,
)

const resourcePattern = z
  .string()
  .max(2048)
  .regex(RESOURCE_PATTERN_START, 'must be * or start with a scheme, as file:///docs/* does')
  .refine((pattern) => !pattern.includes('*') || decodings(pattern) !== undefined, 'has a malformed percent escape')

const argumentRules = z
  .array(
    z.strictObject({
      tool: toolEntry,
      when_argument: toolName.optional().describe('Only for tools that declare this argument, or are sent it'),
      schema: z.record(z.string(), z.unknown()).describe('A JSON Schema that the arguments must meet'),
      otherwise: z.enum(['deny', 'approve']).default('deny'),
    }),
  )
  .max(MAX_ENTRIES)

export const RULE_FIELDS = {
  allowed_tools: toolEntries.nullish().describe('Names, patterns and classes. Null permits every tool, and [] none'),
  allowed_prompts: listOf(toolName)
    .nullish()
    .describe('Names and patterns. Null permits every prompt, unless there is a tool allowlist'),
  allowed_resources: listOf(resourcePattern).nullish().describe('URI patterns; null works as it does for prompts'),
  denied_tools: orDefault(toolEntries, () => []).describe('Never permitted, whatever else says'),
  require_approval_for: orDefault(toolEntries, () => []),
  argument_rules: orDefault(argumentRules, () => []),
  paths_under: orDefault(z.array(z.string().max(1024)).max(32), () => []).describe(
    'Folders that every path must be in',
  ),
  secrets: z.enum(['redact', 'block']).nullish().describe('What happens to a result that holds a credential'),
  allow_unknown_tools: z.boolean().optional().describe('Saves a guard that matches no known tool'),
}

export const RULE_EDIT_FIELDS = {
  ...RULE_FIELDS,
  add_tools: toolEntries.optional().describe('Entries to add to the allowlist'),
  remove_tools: listOf(toolName, MAX_TOOL_ENTRIES).optional().describe('Entries to take out of the allowlist'),
  add_argument_rules: argumentRules.optional().describe('Rules to add, keeping the others'),
}

/** For keys, policies and mandates. A server cannot have it, since it follows a key across servers. */
export const FLOW_FIELD = {
  flow: z.enum(['approve', 'deny']).nullish().describe('For outbound calls after private and untrusted results'),
}

export type RuleInput = z.output<z.ZodObject<typeof RULE_EDIT_FIELDS & typeof FLOW_FIELD>>

/** Whether an input says anything about rules. */
export const namesRules = (input: RuleInput): boolean =>
  Object.keys(given(input)).some(
    (name) => name !== 'allow_unknown_tools' && (name in RULE_EDIT_FIELDS || name === 'flow'),
  )

/** Refuses a schema that could not be enforced. The validator is large, so it loads only when there is one. */
export async function checkArgumentRules(input: RuleInput): Promise<void> {
  const { argument_rules = [], add_argument_rules = [], paths_under = [] } = input
  for (const folder of paths_under) underFolderSchema('paths', folder)
  for (const { tool, schema } of [...argument_rules, ...add_argument_rules]) {
    const { compileArgumentSchema } = await import('../../policy/argument-schema.ts')
    try {
      compileArgumentSchema(schema)
    } catch (error) {
      throw new Problem('invalid_input', `Invalid argument_rules for "${tool}": ${(error as Problem).message}`)
    }
  }
}

const invalid = (field: string, cause: string): Problem => new Problem('invalid_input', `Invalid ${field}: ${cause}.`)

function editedAllowlist(current: string[] | null, input: RuleInput): string[] | null {
  const { allowed_tools: list = current, add_tools, remove_tools } = input
  if (!add_tools && !remove_tools) return list
  const field = remove_tools ? 'remove_tools' : 'add_tools'
  if (list === null) throw invalid(field, 'there is no allowlist, so every tool is permitted; to keep one out, deny it')
  const absent = remove_tools?.find((entry) => !list.includes(entry))
  if (absent)
    throw invalid(field, `"${absent}" is not an entry of the allowlist; to keep a tool out of a pattern, deny it`)
  const edited = [...new Set([...list.filter((entry) => !remove_tools?.includes(entry)), ...(add_tools ?? [])])]
  if (edited.length > MAX_TOOL_ENTRIES) throw invalid('add_tools', `there may be ${MAX_TOOL_ENTRIES} entries in all`)
  return edited
}

export function withRules(current: Rules, input: RuleInput): Rules {
  const all = [...(input.argument_rules ?? current.argument_rules), ...(input.add_argument_rules ?? [])]
  const argument_rules = [...new Map(all.map((rule) => [JSON.stringify(rule), rule])).values()]
  if (argument_rules.length > MAX_ENTRIES)
    throw invalid('add_argument_rules', `there may be ${MAX_ENTRIES} rules in all`)
  const { allowed_prompts, allowed_resources, require_approval_for, denied_tools, paths_under, secrets, flow } = input
  const rules: Rules = {
    ...current,
    ...given({ allowed_prompts, allowed_resources, require_approval_for, denied_tools, paths_under, secrets, flow }),
    allowed_tools: editedAllowlist(current.allowed_tools, input),
    argument_rules,
  }
  for (const name of ['denied_tools', 'paths_under', 'secrets', 'flow'] as const) {
    if (!rules[name]?.length) delete rules[name]
  }
  return rules
}

/** The members of `Rules` that hold calls back, as opposed to the allowlists. */
const GUARDS = ['denied_tools', 'require_approval_for', 'argument_rules', 'paths_under', 'secrets', 'flow'] as const

export const guardsIn = (rules: Rules): (typeof GUARDS)[number][] => GUARDS.filter((name) => rules[name]?.length)

export function restrictsNothing(rules: Rules): boolean {
  const { allowed_tools, allowed_prompts, allowed_resources } = rules
  return !(allowed_tools ?? allowed_prompts ?? allowed_resources) && guardsIn(rules).length === 0
}
