import type { z } from 'zod'
import { given } from '../../admin/change.ts'
import type { FLOW_FIELD, RULE_EDIT_FIELDS, RULE_FIELDS } from '../../admin/rules/fields.ts'
import { boundSchema, oneOfSchema, underFolderSchema } from '../../policy/argument-shorthands.ts'
import type { ArgumentRule, Rules } from '../../policy/rules.ts'
import { isPattern } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import { JsonError, readJson } from '../../wire/json.ts'
import type { Settings } from '../flags/settings.ts'
import { readList, readPair, readTextFile } from '../flags/values.ts'
import { type Arguments, UsageError, type Values } from '../frame/command.ts'

const shorthand = { type: 'string', multiple: true, saved: null } as const
const list = { type: 'string', valueHint: 'a,b' } as const
const unlessEmpty = <T>(entries: T[] | undefined): T[] | null => (entries?.length ? entries : null)

export const RULE_FLAGS = {
  tools: {
    ...list,
    description: 'The only tools that may be called: names, patterns with *, @read-only, @destructive, @open-world',
    saved: (rules) => rules.allowed_tools,
  },
  deny: { ...list, description: 'Tools that may never be called', saved: (rules) => unlessEmpty(rules.denied_tools) },
  approve: {
    ...list,
    description: 'Tools whose calls wait for a person',
    saved: (rules) => unlessEmpty(rules.require_approval_for),
  },
  prompts: {
    ...list,
    description: 'Prompts to permit; --tools closes the rest',
    saved: (rules) => rules.allowed_prompts,
  },
  resources: {
    type: 'string',
    valueHint: 'PATTERN,…',
    description: 'Resources to permit; --tools closes the rest',
    saved: (rules) => rules.allowed_resources,
  },
  'paths-under': {
    type: 'string',
    multiple: true,
    valueHint: 'FOLDER',
    description: 'Every argument that is a path must be under one of these',
    saved: (rules) => unlessEmpty(rules.paths_under),
  },
  'arg-in': { ...shorthand, valueHint: 'TOOL.ARG=a,b', description: 'The argument must be one of these' },
  'arg-min': { ...shorthand, valueHint: 'TOOL.ARG=N', description: 'The argument must be at least N' },
  'arg-max': { ...shorthand, valueHint: 'TOOL.ARG=N', description: 'The argument must be at most N' },
  'arg-under': { ...shorthand, valueHint: 'TOOL.ARG=DIR', description: 'The argument must be a path under a DIR' },
  'arg-rules': {
    type: 'string',
    multiple: true,
    valueHint: 'FILE',
    description: 'Argument rules as JSON',
    saved: (rules) => unlessEmpty(rules.argument_rules),
  },
  'arg-else': {
    type: 'string',
    valueHint: 'deny|approve',
    description: 'What a call that misses them gets (deny)',
    saved: null,
  },
  secrets: {
    type: 'string',
    valueHint: 'redact|block',
    description: 'What happens to a result that holds a credential; a call that sends one is refused',
    saved: (rules) => rules.secrets,
  },
  'allow-unknown-tools': { type: 'boolean', description: 'Save a guard that matches no known tool', saved: null },
} as const satisfies Settings<Rules>

/** For keys, policies and mandates. */
export const FLOW_FLAG = {
  flow: {
    type: 'string',
    valueHint: 'approve|deny',
    description: 'What an outbound call gets after both private and untrusted results',
    saved: (rules) => rules.flow,
  },
} as const satisfies Settings<Rules>

export const ALLOWLIST_EDIT_FLAGS = {
  'add-tools': { ...list, description: 'Entries to add to the allowlist' },
  'remove-tools': { ...list, description: 'Entries to take out of the allowlist' },
} as const satisfies Arguments

/** What `--unset` can name, and the input that it stands for. */
export const RULE_DEFAULTS = {
  tools: { allowed_tools: null },
  deny: { denied_tools: [] },
  approve: { require_approval_for: [] },
  prompts: { allowed_prompts: null },
  resources: { allowed_resources: null },
  'paths-under': { paths_under: [] },
  'arg-rules': { argument_rules: [] },
  secrets: { secrets: null },
}

export const FLOW_DEFAULT = { flow: { flow: null } }

type RuleFlags = Values<typeof RULE_FLAGS> & Partial<Values<typeof FLOW_FLAG & typeof ALLOWLIST_EDIT_FLAGS>>

const asNumber = (text: string): number => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : Number.NaN)

type Schema = ArgumentRule['schema']

/** The schemas for one argument, from all the values given for it. Folders are alternatives; the rest must all hold. */
const SHORTHANDS = {
  'arg-in': (argument, texts) => texts.map((text) => oneOfSchema(argument, readList(text) ?? [])),
  'arg-min': (argument, texts) => texts.map((text) => boundSchema(argument, { min: asNumber(text) })),
  'arg-max': (argument, texts) => texts.map((text) => boundSchema(argument, { max: asNumber(text) })),
  'arg-under': (argument, texts) => [underFolderSchema(argument, ...new Set(texts))],
} satisfies Record<string, (argument: string, texts: string[]) => Schema[]>

function shorthandRules(flag: keyof typeof SHORTHANDS, texts: string[] = []): Omit<ArgumentRule, 'otherwise'>[] {
  const form = RULE_FLAGS[flag].valueHint
  const pairs = texts.map((text) => readPair(flag, text, form))
  return [...new Set(pairs.map(([subject]) => subject))].flatMap((subject) => {
    // A second dot could be part of the tool's name or lead into an object, and a wrong guess would guard nothing.
    const [, tool, argument] = /^([^.]+)\.([^.]+)$/.exec(subject) ?? []
    if (!tool || !argument)
      throw new UsageError(`--${flag} takes ${form}, with one dot; for other cases use --arg-rules`)
    const values = pairs.flatMap(([other, value]) => (other === subject ? value : []))
    const scope = isPattern(tool) ? { tool, when_argument: argument } : { tool }
    return SHORTHANDS[flag](argument, values).map((schema) => ({ ...scope, schema }))
  })
}

function fileRules(path: string): object[] {
  try {
    const rules = readJson(Buffer.from(readTextFile('arg-rules', path)))
    if (rules.type === 'array') return rules.value() as object[]
    throw new Problem('invalid_input', `${path} must hold a JSON list of rules.`)
  } catch (error) {
    throw error instanceof JsonError ? new Problem('invalid_input', `Cannot read ${path}: ${error.message}.`) : error
  }
}

function readArgumentRules(args: RuleFlags): ArgumentRule[] | undefined {
  const otherwise = args['arg-else']
  const flags = Object.keys(SHORTHANDS) as (keyof typeof SHORTHANDS)[]
  const rules = [
    ...flags.flatMap((flag) => shorthandRules(flag, args[flag])),
    ...(args['arg-rules']?.flatMap(fileRules) ?? []),
  ]
  if (otherwise !== undefined && (rules.length === 0 || !/^(deny|approve)$/.test(otherwise))) {
    throw new UsageError('--arg-else takes deny or approve, and applies to the argument rules given with it')
  }
  return rules.length === 0 ? undefined : rules.map((rule) => ({ otherwise, ...rule }) as ArgumentRule)
}

function readChoice<Choice extends string>(
  flag: string,
  text: string | undefined,
  ...choices: Choice[]
): Choice | undefined {
  if (text === undefined || choices.includes(text as Choice)) return text as Choice | undefined
  throw new UsageError(`--${flag} takes ${choices.join(' or ')}`)
}

export function readRules(args: RuleFlags): z.input<z.ZodObject<typeof RULE_FIELDS & typeof FLOW_FIELD>> {
  return {
    allowed_tools: readList(args.tools),
    denied_tools: readList(args.deny),
    require_approval_for: readList(args.approve),
    allowed_prompts: readList(args.prompts),
    allowed_resources: readList(args.resources),
    paths_under: args['paths-under'],
    argument_rules: readArgumentRules(args),
    secrets: readChoice('secrets', args.secrets, 'redact', 'block'),
    allow_unknown_tools: args['allow-unknown-tools'],
    // A server's input has no such field.
    ...given({ flow: readChoice('flow', args.flow, 'approve', 'deny') }),
  }
}

/** Argument rules are added to those in force, so that an edit never drops one unasked. */
export function readRuleEdits(args: RuleFlags): z.input<z.ZodObject<typeof RULE_EDIT_FIELDS & typeof FLOW_FIELD>> {
  const { argument_rules, ...others } = readRules(args)
  return {
    ...others,
    add_tools: readList(args['add-tools']),
    remove_tools: readList(args['remove-tools']),
    add_argument_rules: argument_rules ?? undefined,
  }
}
