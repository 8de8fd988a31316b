import { Problem } from '../problem.ts'

type Schema = Record<string, unknown>

const DRIVE = /^[A-Za-z]:[\\/]/

/** Ways out of a folder: control characters, `..` (with padding that may be trimmed), and escapes a server may decode. */
const ESCAPES = String.raw`[\x00-\x1f]|[\\/]\s*\.\.[.\s]*([\\/]|$)|%(00|25|2[EeFf]|5[Cc])`
/** A backslash is a separator to some servers, even on POSIX. */
const POSIX_ESCAPES = String.raw`${ESCAPES}|\\`
/** A second colon names a stream or another drive, and a device's name means the device in any folder. */
const WINDOWS_ESCAPES = String.raw`${ESCAPES}|:.*:|[\\/](?i:con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]|conin\$|conout\$) *([.\\/]|$)`

function requiring(argument: string, property: Schema): Schema {
  return { type: 'object', properties: { [argument]: property }, required: [argument] }
}

/** The values come from a command line, so `5` stands for the number as well as the string, and `true` likewise. */
export function oneOfSchema(argument: string, values: string[]): Schema {
  if (values.length === 0) throw new Problem('invalid_input', `List at least one value for the argument ${argument}.`)
  return requiring(argument, { enum: [...new Set(values.flatMap(spellings))] })
}

function spellings(value: string): (string | number | boolean)[] {
  if (value === 'true' || value === 'false') return [value, value === 'true']
  const number = Number(value)
  return String(number) === value && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? [value, number] : [value]
}

export function boundSchema(argument: string, { min, max }: { min?: number; max?: number }): Schema {
  const bounds = Object.entries({ minimum: min, maximum: max }).filter(([, bound]) => bound !== undefined)
  if (!bounds.every(([, bound]) => Number.isFinite(bound))) {
    throw new Problem('invalid_input', `A bound on the argument ${argument} must be a number.`)
  }
  return requiring(argument, { type: 'number', ...Object.fromEntries(bounds) })
}

/** The schema of one path under one folder. */
function underFolder(folder: string): Schema {
  const isWindows = DRIVE.test(folder)
  const [root = '', ...rest] = folder.split(isWindows ? /[\\/]/ : '/')
  const names = rest.filter((name) => name !== '' && name !== '.')
  if (!(isWindows || folder.startsWith('/')) || names.includes('..')) {
    throw new Problem(
      'invalid_input',
      `The folder ${JSON.stringify(folder)} must be an absolute path without "..", such as /data or C:\\data.`,
    )
  }
  const separator = isWindows ? String.raw`[\\/]` : '/'
  const start = isWindows ? `(?i:${root})` : ''
  const prefix = start + names.map((name) => separator + name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('')
  return {
    pattern: names.length === 0 ? `^${prefix}${separator}` : `^${prefix}(${separator}|$)`,
    not: { type: 'string', pattern: isWindows ? WINDOWS_ESCAPES : POSIX_ESCAPES },
  }
}

/** One of the folders, a path under one, or a non-empty array of such paths. Only the text counts, not the disk. */
export function underFolderSchema(argument: string, ...folders: string[]): Schema {
  const choices = folders.map(underFolder)
  const path =
    choices.length === 1 ? choices[0] : { anyOf: choices.map((one) => ({ type: ['string', 'array'], ...one })) }
  return requiring(argument, {
    errorMessage: `must be an absolute path under ${folders.join(' or ')}, without ".."`,
    type: ['string', 'array'],
    ...path,
    minItems: 1,
    items: { type: 'string', ...path },
  })
}
