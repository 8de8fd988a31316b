/** Turns the fields of a config file into the values of flags, and back. */
import { resolve } from 'node:path'
import { nearestName } from '../../nearest-name.ts'
import { shownKey } from '../../run/agentfile/document.ts'
import type { Settings } from '../flags/settings.ts'
import { asFile, asList } from '../flags/values.ts'
import { type Argument, type Arguments, UsageError } from '../frame/command.ts'

export type Fields = Record<string, unknown>

export const isMapping = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export const takesList = ({ multiple, valueHint = '' }: Argument): boolean =>
  multiple === true || valueHint.includes(',')

function flagValue(name: string, flag: Argument, value: unknown, folder: string): string | string[] | boolean {
  if (flag.type === 'boolean') {
    if (/^(true|false)$/i.test(String(value))) return String(value).toLowerCase() === 'true'
    throw new UsageError(`--${name} takes true or false`)
  }
  const items = Array.isArray(value) && takesList(flag) ? value : [value]
  if (!items.every((item) => typeof item === 'string')) {
    const kind =
      flag.valueHint === 'FILE'
        ? "a file's path, or its content as text"
        : `${takesList(flag) ? 'a list of values' : 'one value'} (${flag.valueHint})`
    throw new UsageError(`--${name} takes ${kind}`)
  }
  const texts =
    flag.valueHint === 'FILE'
      ? items.map((item) => (/^\[|\n/.test(item) ? asFile(item) : resolve(folder, item)))
      : items
  if (flag.multiple) return texts
  return Array.isArray(value) ? asList(texts) : (texts[0] as string)
}

/** A relative path starts at `folder`. */
export function flagValues(flags: Arguments, fields: Fields, folder: string): Fields {
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => {
      if (Object.hasOwn(flags, name)) return [name, flagValue(name, flags[name] as Argument, value, folder)]
      const meant = nearestName(name, Object.keys(flags))
      throw new UsageError(
        `There is no field "${shownKey(name)}" (${meant ? `did you mean ${meant}?` : `use ${Object.keys(flags).join(', ')}`})`,
      )
    }),
  )
}

/** The fields that would give what is stored. */
export function savedFields<View>(flags: Settings<View>, view: View): Fields {
  const fields: Fields = {}
  for (const [name, flag] of Object.entries(flags)) {
    const value = flag.saved?.(view)
    if (value === undefined || value === null) continue
    fields[name] =
      flag.valueHint === 'FILE' && typeof value === 'object' ? `${JSON.stringify(value, null, 2)}\n` : value
  }
  return fields
}
