import { parseArgs } from 'node:util'
import { type Argument, type Arguments, type Command, UsageError } from './command.ts'
import { flagHint, wordsHint } from './hints.ts'

export const COMMON_FLAGS: Arguments = {
  home: { type: 'string', valueHint: 'DIR', description: 'The home folder (else SABLE_HOME, else ~/.sablegw)' },
  json: { type: 'boolean', description: 'Print the result as JSON' },
  help: { type: 'boolean', alias: 'h', description: 'Show this help' },
}

export interface Parsed {
  values: Record<string, string | string[] | boolean | undefined>
  positionals: string[]
  rest: string[]
}

/** Reads the words after a command's name. citty lets unknown and repeated flags pass, so Node's tokenizer is used. */
export function parseFlags(command: Command, words: string[]): Parsed {
  const { args = {} } = command
  const flags = new Map(Object.entries({ ...args, ...COMMON_FLAGS }).filter(([, { type }]) => type !== 'positional'))
  const options = Object.fromEntries(
    [...flags].map(([name, { type, alias }]) => [name, { type: type as 'string', ...(alias && { short: alias }) }]),
  )
  const parsed: Parsed = { values: {}, positionals: [], rest: [] }
  for (const token of parseArgs({ args: words, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'option-terminator') return { ...parsed, rest: words.slice(token.index + 1) }
    if (token.kind === 'positional') {
      parsed.positionals.push(token.value)
      continue
    }
    const negated = flags.get(token.name.replace(/^no-/, ''))?.negativeDescription && !flags.has(token.name)
    const name = negated ? token.name.slice('no-'.length) : token.name
    const flag = flags.get(name)
    if (!flag) throw new UsageError(`There is no flag ${token.rawName}${flagHint(command, token.name)}`)
    checkValue(flag, token)
    const value = token.value ?? !negated
    const earlier = parsed.values[name]
    if (earlier !== undefined && !flag.multiple) throw new UsageError(`--${name} is given twice`)
    parsed.values[name] = flag.multiple ? [...((earlier ?? []) as string[]), value as string] : value
  }
  return parsed
}

function checkValue(flag: Argument, token: { rawName: string; value?: string; inlineValue?: boolean }): void {
  const { rawName, value, inlineValue } = token
  if (flag.type === 'boolean' && value !== undefined) throw new UsageError(`${rawName} takes no value`)
  // A signer's key is base64url, so it may start with two dashes too.
  if (flag.type === 'string' && (value === undefined || (!inlineValue && /^--[a-z-]*(=|$)/.test(value)))) {
    throw new UsageError(`${rawName} needs a value`)
  }
}

/** Gives the positionals their names, and checks that nothing is missing or left over. */
export function namedValues(command: Command, parsed: Parsed): Parsed['values'] {
  const { args = {}, takesRest } = command
  const values = { ...parsed.values }
  const unnamed = takesRest ? [...parsed.positionals] : [...parsed.positionals, ...parsed.rest]
  for (const [name, { type, valueHint, required = type === 'positional' }] of Object.entries({
    ...args,
    ...COMMON_FLAGS,
  })) {
    const label = type === 'positional' ? name.toUpperCase() : `--${name}`
    if (type === 'positional') values[name] = unnamed.shift()
    // An unset variable in a script must not pass for the default file or home.
    if (values[name] === '' && (type === 'positional' || valueHint === 'FILE' || valueHint === 'DIR'))
      throw new UsageError(`${label} is empty`)
    if (required && values[name] === undefined) throw new UsageError(`${label} is missing`)
  }
  // The word is not quoted, since it may be a secret that was pasted in the wrong place.
  if (unnamed.length > 0) throw new UsageError(`There are too many arguments${wordsHint(command)}`)
  return values
}
