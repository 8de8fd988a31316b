import { parseArgs } from 'node:util'
import { type Argument, type Arguments, type Command, UsageError } from './command.ts'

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
export function parseFlags({ args = {} }: Command, words: string[]): Parsed {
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
    if (!flag) throw new UsageError(`There is no flag ${token.rawName}`)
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
  if (flag.type === 'string' && (value === undefined || (!inlineValue && value.startsWith('--')))) {
    throw new UsageError(`${rawName} needs a value`)
  }
}

/** Gives the positionals their names, and checks that nothing is missing or left over. */
export function namedValues({ args = {}, takesRest }: Command, parsed: Parsed): Parsed['values'] {
  const values = { ...parsed.values }
  const unnamed = takesRest ? [...parsed.positionals] : [...parsed.positionals, ...parsed.rest]
  for (const [name, { type, required = type === 'positional' }] of Object.entries(args)) {
    if (type === 'positional') values[name] = unnamed.shift()
    if (required && values[name] === undefined) {
      throw new UsageError(`${type === 'positional' ? name.toUpperCase() : `--${name}`} is missing`)
    }
  }
  // The word is not quoted, since it may be a secret that was pasted in the wrong place.
  if (unnamed.length > 0) throw new UsageError('There are too many arguments')
  return values
}
