/** Works out what each key of a client may do, so that no project gains a server or a tool by the move. */
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { isPattern, literalEntry } from '../../policy/tool-entries.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { ClientConfig } from '../import/client-config.ts'
import { readClientFile, valueAt } from '../import/client-file.ts'
import type { Entry } from '../import/clients/client.ts'
import { sortTools } from '../import/restrictions.ts'
import type { Access } from './keys.ts'
import { hasProjectEntries } from './plan.ts'

/** An entry whose server is in the gateway. */
export interface Served {
  entry: Entry
  server: Server
  /** Those that the gateway permits on it. */
  tools: string[]
}

/** What these entries come to in a project, or with null, in any that has no settings of its own. */
export function accessIn(config: ClientConfig, project: string | null, served: Served[]): Access {
  const access: Access = { server_ids: [], denied_tools: [], require_approval_for: [] }
  for (const { entry, server, tools } of served) {
    if (entry.project !== null && entry.project !== project) continue
    const restrictions = config.restrictions(entry, project)
    if (restrictions.some((restriction) => !('covers' in restriction))) continue
    const { denied, asked } = sortTools(tools, restrictions)
    const onServer = (tool: string): string => `${server.name}/${literalEntry(tool)}`
    access.server_ids.push(server.id)
    access.denied_tools.push(...denied.map(onServer))
    access.require_approval_for.push(...asked.map(onServer))
  }
  return access
}

export const differsIn = (config: ClientConfig, project: string, served: Served[]): boolean =>
  !isDeepStrictEqual(accessIn(config, project, served), accessIn(config, null, served))

/** Why moving one entry along with the others would permit more than the client did, or be of no use. */
export function whyItStays(config: ClientConfig, one: Served, moving: Served[]): string | undefined {
  const { entry, server, tools } = one
  const projects = entry.project ? [entry.project] : [null, ...config.projects]
  if (
    (server.rules.allowed_tools?.some(isPattern) ?? true) &&
    projects.some((project) => config.restrictions(entry, project).some((rule) => 'covers' in rule))
  ) {
    return `The gateway does not list the tools of "${server.name}" by name, so the client's rules would miss new ones.`
  }
  if (tools.length > 0 && accessIn(config, entry.project, [one]).denied_tools.length === tools.length)
    return 'The client denies all its tools.'
  if (entry.project === null) {
    const stricter = !hasProjectEntries(config) && config.projects.find((project) => differsIn(config, project, [one]))
    return stricter
      ? `${stricter} has rules of its own for it, and this client has one key for all projects.`
      : undefined
  }
  const isHidden = (other: Entry): boolean =>
    other.project === null && other.key === entry.key && !moving.some((moved) => moved.entry === other)
  const shared = valueAt(readClientFile(join(entry.project, '.mcp.json'))?.content, 'mcpServers', entry.key)
  return shared || config.entries.some(isHidden)
    ? 'It hides another entry of that name, which would take its place.'
    : undefined
}
