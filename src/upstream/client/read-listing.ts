import type { JsonNode } from '../../wire/json.ts'
import type { Failed } from '../route.ts'
import type { ListKind } from './listing.ts'
import type { ClientSession } from './session.ts'

/** All that a server says of itself to one client. */
export interface ServerListing extends Record<ListKind, JsonNode[]> {
  instructions: string | undefined
  /** The lists that it failed to give, which are empty here. */
  failed: ListKind[]
}

/** Fails only for want of the tools, so that a server's broken prompts or resources do not hide them. */
export async function readListing(session: ClientSession): Promise<ServerListing | Failed> {
  const opened = await session.open()
  if ('failure' in opened) return opened
  const capabilities = opened.result.get('capabilities')
  const instructions = opened.result.get('instructions')?.string()
  const tools = await session.list('tools')
  if (!Array.isArray(tools)) return tools
  const failed: ListKind[] = []
  const list = async (kind: ListKind, capability: string): Promise<JsonNode[]> => {
    const items = capabilities?.get(capability) ? await session.list(kind) : []
    if (!Array.isArray(items)) failed.push(kind)
    return Array.isArray(items) ? items : []
  }
  const [prompts, resources, resourceTemplates] = await Promise.all([
    list('prompts', 'prompts'),
    list('resources', 'resources'),
    list('resourceTemplates', 'resources'),
  ])
  return { instructions, tools, prompts, resources, resourceTemplates, failed }
}
