/** Flags that set something which is stored. Each is also a field of the config file. */
import { formatUsd } from '../../policy/money.ts'
import type { Argument } from '../frame/command.ts'

/** A list stands for commas, or for a repeated flag. An object stands for the content of a FILE. */
type SavedValue = string | boolean | object | null | undefined

export interface Setting<View> extends Argument {
  /**
   * The value of this flag that would give what is stored, for `config export`; null or undefined if it need not be
   * given. A flag has no such function if it reads a secret, or is only another way to write some other flag.
   */
  saved: ((view: View) => SavedValue) | null
}

export type Settings<View> = Record<string, Setting<View>>

/** The inverse of `readUsd`. */
export const writeUsd = (microUsd: number): string => formatUsd(microUsd).replace(/[$,]/g, '')

/** The inverse of `readDuration`. */
export const writeDuration = (ms: number): string => (ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`)

/** The inverse of `readSize`. */
export const writeSize = (bytes: number): string =>
  bytes % (1 << 20) === 0 ? `${bytes / (1 << 20)}MiB` : `${bytes / 1024}KiB`
