/** What to type instead, as the end of a usage error. */
import { nearestName } from '../../nearest-name.ts'
import type { Command, CommandTree } from './command.ts'

export function commandHint(tree: CommandTree, typed: string): string {
  // "server" is as near to "serve" as to the plural that is meant.
  const meant = Object.hasOwn(tree, `${typed}s`) ? `${typed}s` : nearestName(typed, Object.keys(tree))
  return meant ? ` (did you mean ${meant}?)` : ` (use ${Object.keys(tree).join(', ')})`
}

function words({ args = {}, takesRest }: Command): string[] {
  const named = Object.entries(args).flatMap(([name, { type, required = true }]) =>
    type !== 'positional' ? [] : required ? name.toUpperCase() : `[${name.toUpperCase()}]`,
  )
  return takesRest ? [...named, '[-- COMMAND…]'] : named
}

export const wordsHint = (command: Command): string => ` (it takes ${words(command).join(' ') || 'only flags'})`

export function flagHint(command: Command, typed: string): string {
  const flags = Object.entries(command.args ?? {}).flatMap(([name, { type }]) => (type === 'positional' ? [] : name))
  // One letter is near to too many names.
  const meant = typed.length > 1 && nearestName(typed, [...flags, 'home', 'json'])
  if (meant) return ` (did you mean --${meant}?)`
  const all = [...words(command), ...flags.map((name) => `--${name}`)]
  return all.length > 0 ? ` (it takes ${all.join(' ')})` : ''
}
