import type { Admin } from '../../admin/operation.ts'
import type { Home } from '../../store/home.ts'

/** A mistake in how a command was typed. It exits 2. */
export class UsageError extends Error {}

export interface Argument {
  type: 'positional' | 'string' | 'boolean'
  description: string
  valueHint?: string
  alias?: string
  /** Positionals are required unless this is false; flags are not. */
  required?: boolean
  /** The flag may be given several times. */
  multiple?: true
  /** Adds `--no-NAME`, which gives false. */
  negativeDescription?: string
}

export type Arguments = Record<string, Argument>

type Value<A extends Argument> = A extends { type: 'boolean' }
  ? boolean | undefined
  : A extends { multiple: true }
    ? string[] | undefined
    : A extends { required: true }
      ? string
      : A extends { type: 'positional'; required?: undefined }
        ? string
        : string | undefined

export type Values<Defined extends Arguments> = { [Name in keyof Defined]: Value<Defined[Name]> }

export interface Invocation<Defined extends Arguments = Arguments> {
  args: Values<Defined>
  /** What followed `--`. */
  rest: string[]
  json: boolean
  home: Home
  /** Opens the store, making it on first use. It is closed when the command returns. `say` replaces `note`. */
  admin(say?: (text: string) => void): Promise<Admin>
  /** Prints a result: as JSON under `--json`, else in the form that `forPeople` gives. */
  show<Result>(result: Result, forPeople: (result: Result) => string): void
}

export interface Command<Defined extends Arguments = Arguments> {
  args?: Defined
  /** Whether a command may follow `--`. */
  takesRest?: boolean
  /** May return an exit code. */
  run(invocation: Invocation<Defined>): Promise<number | undefined> | Promise<void>
}

export function command<const Defined extends Arguments>(definition: Command<Defined>): Command {
  return definition as unknown as Command
}

/** A command's own arguments, and the flags that all have. */
export const argumentsOf = ({ args }: Pick<Command, 'args'>): Arguments => ({
  ...args,
  home: { type: 'string', valueHint: 'DIR', description: 'The home folder (else SABLE_HOME, else ~/.sablegw)' },
  json: { type: 'boolean', description: 'Print the result as JSON' },
  help: { type: 'boolean', alias: 'h', description: 'Show this help' },
})

/** A command's module is loaded only when it is run, which keeps start-up and `--help` quick. */
export type CommandEntry = [description: string, target: CommandTree | (() => Promise<Command>)]

export interface CommandTree {
  [name: string]: CommandEntry
}
