import { given } from '../../admin/change.ts'
import { UsageError } from '../frame/command.ts'
import { readList } from './values.ts'

/** The input that takes each flag's setting away. */
type Defaults = Record<string, object>

type Flag = { type: 'string'; valueHint: string; description: string }

/** The one positional of a command that acts on something which exists. */
export const NAMED = { name: { type: 'positional', description: 'Its name or id' } } as const

export function editFlags(defaults: Defaults): typeof NAMED & { rename: Flag; unset: Flag } {
  return {
    ...NAMED,
    rename: { type: 'string', valueHint: 'NAME', description: 'A new name' },
    unset: { type: 'string', valueHint: 'a,b', description: `Take away: ${Object.keys(defaults).join(', ')}` },
  }
}

/** The input of an edit: what the flags set, and what `--unset` takes away. */
export function readEdit<Changes extends object>(
  args: { name: string; rename: string | undefined; unset: string | undefined },
  defaults: Defaults,
  changes: Changes,
): Changes & { id: string; name?: string } {
  const edit = given({ ...changes, name: args.rename })
  for (const flag of new Set(readList(args.unset))) {
    const cleared = Object.hasOwn(defaults, flag) ? defaults[flag] : undefined
    if (!cleared) throw new UsageError(`--unset takes any of ${Object.keys(defaults).join(', ')}`)
    if (Object.keys(cleared).some((field) => field in edit)) throw new UsageError(`--${flag} is both set and unset`)
    Object.assign(edit, cleared)
  }
  if (Object.keys(edit).length === 0) throw new UsageError('No flag says what to change')
  return { ...(edit as Changes), id: args.name }
}
