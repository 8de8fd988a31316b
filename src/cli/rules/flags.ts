import type { z } from 'zod'
import type { RULE_EDIT_FIELDS, RULE_FIELDS } from '../../admin/rules/fields.ts'
import { boundSchema, oneOfSchema, underFolderSchema } from '../../policy/argument-shorthands.ts'
import type { ArgumentRule } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import { JsonError, readJson } from '../../wire/json.ts'
import { readList, readPair, readTextFile } from '../flags/values.ts'
import { type Arguments, UsageError, type Values } from '../frame/command.ts'

const repeatable = { type: 'string', multiple: true } as const

export const RULE_FLAGS = {
  tools: { type: 'string', valueHint: 'a,b', description: 'The only tools that may be called' },
  prompts: { type: 'string', valueHint: 'a,b', description: 'Prompts to permit; --tools closes the rest' },
  resources: { type: 'string', valueHint: 'PATTERN,…', description: 'Resources to permit; --tools closes the rest' },
  approve: { type: 'string', valueHint: 'a,b', description: 'Tools whose calls wait for a person' },
  'arg-in': { ...repeatable, valueHint: 'TOOL.ARG=a,b', description: 'The argument must be one of these' },
  'arg-min': { ...repeatable, valueHint: 'TOOL.ARG=N', description: 'The argument must be at least N' },
  'arg-max': { ...repeatable, valueHint: 'TOOL.ARG=N', description: 'The argument must be at most N' },
  'arg-under': { ...repeatable, valueHint: 'TOOL.ARG=DIR', description: 'The argument must be a path under DIR' },
  'arg-rules': { ...repeatable, valueHint: 'FILE', description: 'Argument rules as JSON' },
  'arg-else': { type: 'string', valueHint: 'deny|approve', description: 'What a call that misses them gets (deny)' },
} as const satisfies Arguments

/** What `--unset` can name, and the input that it stands for. */
export const RULE_DEFAULTS = {
  tools: { allowed_tools: null },
  prompts: { allowed_prompts: null },
  resources: { allowed_resources: null },
  approve: { require_approval_for: [] },
  'arg-rules': { argument_rules: [] },
}

type RuleFlags = Values<typeof RULE_FLAGS>

const asNumber = (text: string): number => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : Number.NaN)

const SHORTHANDS = {
  'arg-in': (argument, text) => oneOfSchema(argument, readList(text) ?? []),
  'arg-min': (argument, text) => boundSchema(argument, { min: asNumber(text) }),
  'arg-max': (argument, text) => boundSchema(argument, { max: asNumber(text) }),
  'arg-under': underFolderSchema,
} satisfies Record<string, (argument: string, text: string) => ArgumentRule['schema']>

function shorthandRule(flag: keyof typeof SHORTHANDS, text: string): Omit<ArgumentRule, 'otherwise'> {
  const [subject, value] = readPair(flag, text, RULE_FLAGS[flag].valueHint)
  // A second dot could be part of the tool's name or lead into an object, and a wrong guess would guard nothing.
  const [, tool, argument] = /^([^.]+)\.([^.]+)$/.exec(subject) ?? []
  if (!tool || !argument) {
    throw new UsageError(`--${flag} takes ${RULE_FLAGS[flag].valueHint}, with one dot; for other cases use --arg-rules`)
  }
  return { tool, schema: SHORTHANDS[flag](argument, value) }
}

function fileRules(path: string): object[] {
  try {
    const list = readJson(Buffer.from(readTextFile('arg-rules', path)))
    if (list.type === 'array') return list.value() as object[]
    throw new Problem('invalid_input', `${path} must hold a JSON list of rules.`)
  } catch (error) {
    throw error instanceof JsonError ? new Problem('invalid_input', `Cannot read ${path}: ${error.message}.`) : error
  }
}

function readArgumentRules(args: RuleFlags): ArgumentRule[] | undefined {
  const otherwise = args['arg-else']
  const flags = Object.keys(SHORTHANDS) as (keyof typeof SHORTHANDS)[]
  const rules = [
    ...flags.flatMap((flag) => args[flag]?.map((text) => shorthandRule(flag, text)) ?? []),
    ...(args['arg-rules']?.flatMap(fileRules) ?? []),
  ]
  if (otherwise !== undefined && (rules.length === 0 || !/^(deny|approve)$/.test(otherwise))) {
    throw new UsageError('--arg-else takes deny or approve, and applies to the argument rules given with it')
  }
  return rules.length === 0 ? undefined : rules.map((rule) => ({ otherwise, ...rule }) as ArgumentRule)
}

export function readRules(args: RuleFlags): z.input<z.ZodObject<typeof RULE_FIELDS>> {
  return {
    allowed_tools: readList(args.tools),
    allowed_prompts: readList(args.prompts),
    allowed_resources: readList(args.resources),
    require_approval_for: readList(args.approve),
    argument_rules: readArgumentRules(args),
  }
}

/** Argument rules are added to those in force, so that an edit never drops one unasked. */
export function readRuleEdits(args: RuleFlags): z.input<z.ZodObject<typeof RULE_EDIT_FIELDS>> {
  const { argument_rules, ...lists } = readRules(args)
  return { ...lists, add_argument_rules: argument_rules ?? undefined }
}
