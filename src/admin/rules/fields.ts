import { z } from 'zod'
import { RESOURCE_PATTERN_START } from '../../policy/resource-patterns.ts'
import { decodings } from '../../policy/resource-uri.ts'
import type { Rules } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import { given } from '../change.ts'
import { orDefault, toolName } from '../fields.ts'

const MAX_ENTRIES = 256

const listOf = (entry: z.ZodType<string, string>): z.ZodType<string[], string[]> =>
  z
    .array(entry)
    .max(MAX_ENTRIES, `must have at most ${MAX_ENTRIES} entries`)
    .transform((entries) => [...new Set(entries)])

const resourcePattern = z
  .string()
  .max(2048)
  .regex(RESOURCE_PATTERN_START, 'must be * or start with a scheme, as file:///docs/* does')
  .refine((pattern) => !pattern.includes('*') || decodings(pattern) !== undefined, 'has a malformed percent escape')

const argumentRules = z
  .array(
    z.strictObject({
      tool: toolName,
      schema: z.record(z.string(), z.unknown()).describe('A JSON Schema that the arguments must meet'),
      otherwise: z.enum(['deny', 'approve']).default('deny'),
    }),
  )
  .max(MAX_ENTRIES)

export const RULE_FIELDS = {
  allowed_tools: listOf(toolName).nullish().describe('Null permits every tool, and [] permits none'),
  allowed_prompts: listOf(toolName).nullish().describe('Null permits every prompt, unless there is a tool allowlist'),
  allowed_resources: listOf(resourcePattern).nullish().describe('URI patterns; null works as it does for prompts'),
  require_approval_for: orDefault(listOf(toolName), () => []),
  argument_rules: orDefault(argumentRules, () => []),
}

export const RULE_EDIT_FIELDS = {
  ...RULE_FIELDS,
  add_argument_rules: argumentRules.optional().describe('Rules to add, keeping the others'),
}

export type RuleInput = z.output<z.ZodObject<typeof RULE_EDIT_FIELDS>>

/** Refuses a schema that could not be enforced. The validator is large, so it loads only when there is one. */
export async function checkArgumentRules({ argument_rules = [], add_argument_rules = [] }: RuleInput): Promise<void> {
  for (const { tool, schema } of [...argument_rules, ...add_argument_rules]) {
    const { compileArgumentSchema } = await import('../../policy/argument-schema.ts')
    try {
      compileArgumentSchema(schema)
    } catch (error) {
      throw new Problem('invalid_input', `Invalid argument_rules for "${tool}": ${(error as Problem).message}`)
    }
  }
}

export function withRules(current: Rules, input: RuleInput): Rules {
  const { allowed_tools, allowed_prompts, allowed_resources, require_approval_for } = input
  const all = [...(input.argument_rules ?? current.argument_rules), ...(input.add_argument_rules ?? [])]
  const argument_rules = [...new Map(all.map((rule) => [JSON.stringify(rule), rule])).values()]
  if (argument_rules.length > MAX_ENTRIES) {
    throw new Problem('invalid_input', `Invalid add_argument_rules: there may be ${MAX_ENTRIES} rules in all.`)
  }
  const lists = given({ allowed_tools, allowed_prompts, allowed_resources, require_approval_for })
  return { ...current, ...lists, argument_rules }
}

export function restrictsNothing(rules: Rules): boolean {
  const { allowed_tools, allowed_prompts, allowed_resources } = rules
  return !(allowed_tools ?? allowed_prompts ?? allowed_resources) && guardedTools(rules).length === 0
}

/** The entries that hold a tool back. A misspelt one holds nothing back. */
export function guardedTools(rules: Rules): string[] {
  return [...rules.require_approval_for, ...rules.argument_rules.map(({ tool }) => tool)]
}
