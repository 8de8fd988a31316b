import { realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve, sep } from 'node:path'
import { type ClientFile, type Members, membersAt, membersOf, readClientFile, valueAt } from './client-file.ts'
import { claudeCode } from './clients/claude-code.ts'
import type { Client, Entry, ReadSettings } from './clients/client.ts'
import { codex } from './clients/codex.ts'
import { claudeDesktop, cursor, vscode, windsurf, zed } from './clients/editors.ts'
import { gemini } from './clients/gemini.ts'
import { opencode } from './clients/opencode.ts'
import { entryRestrictions } from './entry-restrictions.ts'
import type { Restriction } from './restrictions.ts'

export const CLIENTS: Client[] = [claudeCode, claudeDesktop, cursor, vscode, codex, gemini, zed, opencode, windsurf]

export interface ClientConfig {
  client: Client
  file: ClientFile
  entries: Entry[]
  /** The projects whose settings may say something of an entry that all projects have. */
  projects: string[]
  /** All that restricts an entry in a project, or with null, everywhere. */
  restrictions(entry: Entry, project: string | null): Restriction[]
}

/** Where servers stand in a file, and whose dialect that is. The last is a plugin's file, which has no wrapper. */
const PLACES: [under: string[], client?: Client][] = [
  [['mcpServers']],
  [['servers'], vscode],
  [['mcp', 'servers'], vscode],
  [['mcp.servers'], vscode],
  [['settings', 'mcp', 'servers'], vscode],
  [['mcp_servers'], codex],
  [['context_servers'], zed],
  [['mcp'], opencode],
  [[]],
]

const declaresServer = (value: unknown): boolean => ['command', 'url'].some((field) => valueAt(value, field))

function placesIn({ content }: ClientFile): typeof PLACES {
  const places = PLACES.filter(([under]) => {
    const members = membersAt(content, ...under)
    // Other clients keep settings under these.
    return under.length === 0 || under.join() === 'mcp'
      ? members.some(([, value]) => declaresServer(value))
      : members.length > 0
  })
  return places.filter(([under]) => under.length > 0 || (places.length === 1 && !content.projects))
}

function clientOf(file: ClientFile, places: typeof PLACES): Client {
  const path = resolve(file.path).replaceAll(sep, '/')
  const hasField = (name: string): boolean =>
    membersAt(file.content, 'mcpServers').some(([, entry]) => valueAt(entry, name))
  return (
    places.find(([, client]) => client)?.[1] ??
    CLIENTS.find(({ filePattern }) => filePattern.test(path)) ??
    (hasField('httpUrl') ? gemini : hasField('serverUrl') ? windsurf : claudeCode)
  )
}

export function realPath(path: string): string {
  try {
    return realpathSync(path)
  } catch {
    return resolve(path)
  }
}

function projectOf({ path }: ClientFile, client: Client): string | null {
  const parent = dirname(resolve(path))
  const folder = /^\.(vscode|cursor|codex|gemini|zed|opencode)$/.test(basename(parent)) ? dirname(parent) : parent
  const isUserWide = basename(path) === '.claude.json' || client.userFiles().map(realPath).includes(realPath(path))
  return isUserWide || realPath(folder) === realPath(homedir()) ? null : folder
}

function cachedReader(): ReadSettings {
  const contents = new Map<string, Members>()
  return (...parts) => {
    const path = join(...parts)
    if (!contents.has(path)) contents.set(path, readClientFile(path)?.content ?? {})
    return membersOf(contents.get(path))
  }
}

/** Finds the servers in a file of any client. Which client that is shows in the file's path and shape. */
export function readClientConfig(file: ClientFile, knownClient?: Client): ClientConfig {
  const places = placesIn(file).filter(([under]) => under.length > 0 || !knownClient)
  const client = knownClient ?? clientOf(file, places)
  const own = projectOf(file, client)
  const entriesAt = (under: string[], project: string | null): Entry[] =>
    membersAt(file.content, ...under).map(([key, declared]) => ({ file, under, key, declared, project }))
  const entries = [
    ...places.flatMap(([under]) => entriesAt(under, own)),
    ...membersAt(file.content, 'projects').flatMap(([folder]) => entriesAt(['projects', folder, 'mcpServers'], folder)),
  ]
  const read = cachedReader()
  return {
    client,
    file,
    entries,
    // Claude Code lists its projects. For the others, the current folder may be the only one that is known.
    projects: own ? [] : [...new Set([...(client.projects?.(file, read) ?? []), process.cwd()])],
    restrictions: (entry, project) => [
      ...entryRestrictions(entry),
      ...(client.restrictions?.(entry, project, read) ?? []),
    ],
  }
}
