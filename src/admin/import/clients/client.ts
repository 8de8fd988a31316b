import { homedir } from 'node:os'
import { join } from 'node:path'
import type { ClientFile, Members } from '../client-file.ts'
import type { Restriction } from '../restrictions.ts'
import type { ClientName } from '../snippets.ts'

/** One server as a client's file declares it, unchecked. */
export interface Entry {
  file: ClientFile
  /** The members that lead to the object which holds it. */
  under: string[]
  key: string
  declared: unknown
  /** The folder that it belongs to. Null if the client uses it in every project. */
  project: string | null
}

/** The content of a further settings file, which is empty if there is none. */
export type ReadSettings = (...path: string[]) => Members

/** Where one client keeps its servers, and how it restricts them. */
export interface Client {
  name: ClientName
  /** Tells its files by their paths, written with forward slashes. */
  filePattern: RegExp
  /** The files that hold the servers of every project. They need not exist. */
  userFiles(): string[]
  /** Copies that the client makes of such a file, secrets included. */
  copiesOf?(path: string): string[]
  /** The projects that it is known to have been used in. */
  projects?(file: ClientFile, read: ReadSettings): string[]
  /** What its settings say of an entry, outside the entry itself: in every project, and in the given one. */
  restrictions?(entry: Entry, project: string | null, read: ReadSettings): Restriction[]
  /** Rewrites its own kinds of placeholder as `${…}`. */
  placeholders?(text: string): string
  /** How many milliseconds one unit of an entry's `timeout` is, if that bounds a call. */
  timeoutUnitMs?: number
}

export const configFolder = (): string => process.env.XDG_CONFIG_HOME || join(homedir(), '.config')

/** Where a desktop application keeps its settings. */
export function applicationFolder(name: string): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support', name)
  return join((process.platform === 'win32' && process.env.APPDATA) || configFolder(), name)
}
