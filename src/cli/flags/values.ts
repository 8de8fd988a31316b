/** Readers for the values of flags. Each names its flag when it refuses. */

import { parseUsd } from '../../policy/money.ts'
import { UNIT_MS } from '../../policy/periods.ts'
import { decoderFor } from '../../receipts/verify/input.ts'
import { UsageError } from '../frame/command.ts'
import { readInputFile } from './input-file.ts'

const TIME_UNITS: Record<string, number> = { ms: 1, ...UNIT_MS }
const SIZE_UNITS: Record<string, number> = { KiB: 1 << 10, MiB: 1 << 20 }

function refuse(flag: string, expected: string): never {
  throw new UsageError(`--${flag} takes ${expected}`)
}

/** Reads a flag only if it was given. */
export function ifGiven<T>(
  flag: string,
  text: string | undefined,
  read: (flag: string, text: string) => T,
): T | undefined {
  return text === undefined ? undefined : read(flag, text)
}

/** No argument can hold this character. It marks the values that only the config file can give. */
const FROM_CONFIG = '\0'

/** A list whose entries may hold commas. */
export const asList = (entries: string[]): string => entries.map((entry) => entry + FROM_CONFIG).join('')

/** Stands for a file that holds this text. */
export const asFile = (text: string): string => FROM_CONFIG + text

/** An empty text is an empty list. */
export function readList(text: string | undefined): string[] | undefined {
  return text?.split(text.includes(FROM_CONFIG) ? FROM_CONFIG : ',').flatMap((entry) => entry.trim() || [])
}

/** `NAME=VALUE`. */
export function readPair(flag: string, text: string, form: string): [string, string] {
  const at = text.indexOf('=')
  return at > 0 ? [text.slice(0, at), text.slice(at + 1)] : refuse(flag, form)
}

export function readUsd(flag: string, text: string): number {
  return parseUsd(text) ?? refuse(flag, 'dollars with at most six decimals, such as 5 or 0.25')
}

export function readRate(flag: string, text: string): number {
  return Number(/^([1-9]\d{0,8})(\/min)?$/.exec(text)?.[1] ?? refuse(flag, 'calls a minute, such as 60/min'))
}

export function readUsdPerMinute(flag: string, text: string): number {
  return parseUsd(text.replace(/\/min$/, '')) ?? refuse(flag, 'dollars a minute, such as 0.50/min')
}

function quantity(text: string, units: Record<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,6}(?:\.\d+)?)([a-z]+)$/i.exec(text) ?? []
  return Object.hasOwn(units, unit) ? Math.round(Number(amount) * (units[unit] as number)) : undefined
}

/** In milliseconds. */
export function readDuration(flag: string, text: string): number {
  return quantity(text, TIME_UNITS) ?? refuse(flag, 'a duration, such as 90s, 15m, 12h or 30d')
}

/** In bytes. */
export function readSize(flag: string, text: string): number {
  return quantity(text, SIZE_UNITS) ?? refuse(flag, 'a size, such as 512KiB or 16MiB')
}

/** A duration from now, a day (from its start, in UTC) or a time, as a time for the API. */
export function readExpiry(flag: string, text: string): string {
  if (/^\d{4}-\d\d-\d\d/.test(text)) return text.includes('T') ? text : `${text}T00:00:00Z`
  const duration =
    quantity(text, TIME_UNITS) ?? refuse(flag, 'a duration such as 12h or 30d, or a date such as 2030-01-31')
  return new Date(Date.now() + duration).toISOString()
}

/** A text file, with or without a byte order mark. */
export function readTextFile(flag: string, path: string): string {
  if (path.startsWith(FROM_CONFIG)) return path.slice(1)
  const bytes = readInputFile(path, flag)
  return decoderFor(bytes).decode(bytes)
}
