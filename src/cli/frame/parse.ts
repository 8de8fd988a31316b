import { parseArgs as tokenize } from 'node:util'
import { type ArgsDef, parseArgs } from 'citty'
import { nearestName } from '../../nearest-name.ts'
import { type Arguments, argumentsOf, type Command, type Invocation, UsageError } from './command.ts'

const label = ([name, { type }]: [string, Arguments[string]]): string =>
  type === 'positional' ? name.toUpperCase() : `--${name}`

/** citty takes any flag, and keeps only a flag's last value. This refuses mistakes, and gathers each flag's values. */
function checkFlags(command: Command, words: string[]): Record<string, string[]> {
  const flags = Object.entries(argumentsOf(command)).filter(([, { type }]) => type !== 'positional')
  const options = Object.fromEntries(
    flags.map(([name, { type, alias }]) => [name, { type, ...(alias && { short: alias }) }]),
  )
  const given: Record<string, string[]> = {}
  for (const token of tokenize({ args: words, options: options as never, strict: false, tokens: true }).tokens) {
    if (token.kind !== 'option') continue
    const { name: typed, rawName, value, inlineValue } = token
    const [name, flag] =
      flags.find(([name, flag]) => name === typed || (flag.negativeDescription && `no-${name}` === typed)) ?? []
    if (!name || !flag) {
      // One letter is near to too many names.
      const meant = typed.length > 1 && nearestName(typed, Object.keys(options))
      const all = Object.entries(command.args ?? {})
        .map(label)
        .join(' ')
      throw new UsageError(
        `There is no flag ${rawName}${meant ? ` (did you mean --${meant}?)` : all && ` (it takes ${all})`}`,
      )
    }
    if (flag.type === 'boolean' && value !== undefined) throw new UsageError(`${rawName} takes no value`)
    // A signer's key is base64url, so it may start with two dashes too.
    if (flag.type === 'string' && (value === undefined || (!inlineValue && /^--[a-z-]*(=|$)/.test(value)))) {
      throw new UsageError(`${rawName} needs a value`)
    }
    if (given[name] && !flag.multiple) throw new UsageError(`--${name} is given twice`)
    given[name] = [...(given[name] ?? []), value ?? '']
  }
  return given
}

/** Reads the words after a command's name. Undefined if they ask for help. */
export function parseWords(command: Command, words: string[]): Pick<Invocation, 'args' | 'rest'> | undefined {
  const given = checkFlags(command, words)
  if (given.help) return undefined
  const end = command.takesRest && words.includes('--') ? words.indexOf('--') : words.length
  const defined = Object.entries(argumentsOf(command))
  const optional = Object.fromEntries(defined.map(([name, argument]) => [name, { ...argument, required: false }]))
  const parsed = parseArgs(words.slice(0, end), optional as ArgsDef)

  const args: Record<string, unknown> = {}
  for (const [name, argument] of defined) {
    const { type, valueHint, multiple, required = type === 'positional' } = argument
    // citty reads a flag that is named --no-x as x turned off.
    args[name] = multiple ? given[name] : name.startsWith('no-') ? given[name] && true : parsed[name]
    // An unset variable in a script must not pass for the default file or home.
    const isEmpty = args[name] === '' && (type === 'positional' || valueHint === 'FILE' || valueHint === 'DIR')
    if (isEmpty || (required && args[name] === undefined)) {
      throw new UsageError(`${label([name, argument])} is ${isEmpty ? 'empty' : 'missing'}`)
    }
  }
  const positionals = defined.filter(([, { type }]) => type === 'positional').map(label)
  if (parsed._.length > positionals.length) {
    // The word is not quoted, since it may be a secret that was pasted in the wrong place.
    const takes = [...positionals, ...(command.takesRest ? ['[-- COMMAND…]'] : [])].join(' ')
    throw new UsageError(`There are too many arguments (it takes ${takes || 'only flags'})`)
  }
  return { args: args as Invocation['args'], rest: words.slice(end + 1) }
}
