import { nearestName } from '../nearest-name.ts'
import { Problem } from '../problem.ts'
import { RELAY_FLAG } from '../sandbox/protocol.ts'
import { systemCause } from '../system-error.ts'
import { VERSION } from '../version.ts'
import { printable } from '../wire/printable.ts'
import { COMMANDS } from './commands.ts'
import { argumentsOf, type CommandEntry, UsageError } from './frame/command.ts'
import { help } from './frame/help.ts'
import { invoke } from './frame/invoke.ts'
import { parseWords } from './frame/parse.ts'
import { note, print } from './terminal/output.ts'

const ROOT: CommandEntry = ['Decides, meters and signs the MCP tool calls of AI agents', COMMANDS]

/** Where the next command's name stands, since the common flags may come before it. */
const nameIndex = (words: string[]): number =>
  words.findIndex((word, index) => !word.startsWith('-') && words[index - 1] !== '--home')

async function dispatch(name: string, [description, target]: CommandEntry, words: string[]): Promise<number> {
  try {
    if (typeof target === 'function') {
      const command = await target()
      const parsed = parseWords(command, words)
      if (parsed) return await invoke(command, parsed)
      process.stdout.write(await help(name, description, { args: argumentsOf(command) }))
      return 0
    }
    const index = nameIndex(words)
    const word = words[index]
    if (word === 'help') return await dispatch(name, [description, target], [...words.toSpliced(index, 1), '--help'])
    if (word === undefined) {
      const isAsked = !parseWords({ run: async () => {} }, words)
      process[isAsked ? 'stdout' : 'stderr'].write(await help(name, description, { tree: target }))
      return isAsked ? 0 : 2
    }
    if (Object.hasOwn(target, word))
      return await dispatch(`${name} ${word}`, target[word] as CommandEntry, words.toSpliced(index, 1))
    const names = Object.keys(target)
    // "server" is as near to "serve" as to the plural that is meant.
    const meant = names.find((known) => known === `${word}s`) ?? nearestName(word, names)
    throw new UsageError(
      `There is no command "${word}" (${meant ? `did you mean ${meant}?` : `use ${names.join(', ')}`})`,
    )
  } catch (error) {
    if (!(error instanceof UsageError)) throw error
    note(printable(`${error.message}; see "${name} --help".`))
    return 2
  }
}

function reportFailure(error: unknown): number {
  const { message } = error as Error
  note(printable(error instanceof Problem ? message : `sablegw failed unexpectedly: ${message}`))
  return error instanceof Problem && error.code === 'invalid_input' ? 2 : 1
}

async function main(words: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) =>
    process.exit(
      error.code === 'EPIPE' ? 0 : reportFailure(new Problem('unavailable', `Cannot print (${systemCause(error)}).`)),
    ),
  )
  process.stderr.on('error', () => {})
  if (words[0] === RELAY_FLAG) return (await import('../sandbox/relay.ts')).relay()
  if (words[0] === '--version') return print(VERSION)
  process.exitCode = await dispatch('sablegw', ROOT, words).catch(reportFailure)
}

void main(process.argv.slice(2))
