/** The two tools that `/v1/mcp/search` lists in place of the servers' own. */
import type { JsonNode } from '../../wire/json.ts'
import { objectText } from '../../wire/object-text.ts'
import { permitted, type ServerView } from './view.ts'

export const SEARCH_TOOL = 'sable_search_tools'
export const CALL_TOOL = 'sable_call_tool'

const DEFAULT_LIMIT = 5
const MAX_LIMIT = 50
const MAX_SERVER_NAMES_LENGTH = 1500

export function searchDefinitions(servers: string[]): string[] {
  const names = servers.join(', ')
  const shown = names.length > MAX_SERVER_NAMES_LENGTH ? `${names.slice(0, MAX_SERVER_NAMES_LENGTH)}…` : names
  const search = {
    name: SEARCH_TOOL,
    description: `Finds tools by what they do, best first, with their input schemas. Free. Search before you conclude that something cannot be done, and try other words if nothing fits. Then use ${CALL_TOOL}. The servers: ${shown || 'none'}.`,
    inputSchema: {
      type: 'object',
      properties: {
        query: { type: 'string', description: 'One action and its object, such as "create github issue"' },
        limit: { type: 'integer', minimum: 1, maximum: MAX_LIMIT, default: DEFAULT_LIMIT },
      },
      required: ['query'],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  }
  const call = {
    name: CALL_TOOL,
    description: `Calls a tool that ${SEARCH_TOOL} found.`,
    inputSchema: {
      type: 'object',
      properties: {
        name: { type: 'string' },
        arguments: { type: 'object', description: "As the tool's inputSchema describes", additionalProperties: true },
      },
      required: ['name'],
    },
    // A client's "always allow" on it covers every tool.
    annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  }
  return [search, call].map((definition) => JSON.stringify(definition))
}

export const toolError = (text: string): string => JSON.stringify({ content: [{ type: 'text', text }], isError: true })

/** The result of `sable_search_tools`, as JSON text. */
export async function searchTools(views: ServerView[], args: JsonNode | undefined): Promise<string> {
  const query = args?.get('query')?.string()
  const limit = Number(args?.get('limit')?.value() ?? DEFAULT_LIMIT)
  if (!query?.trim()) return toolError('Say what the tool should do, as "query".')
  if (!Number.isInteger(limit) || limit < 1) return toolError(`"limit" must be a whole number from 1 to ${MAX_LIMIT}.`)

  const { search } = await import('../search/search.ts')
  const sources = []
  for (const view of views) {
    const { listing } = view
    sources.push({ tools: listing.lists.tools, index: await listing.index(), permitted: permitted(view, 'tools') })
  }
  const hits = search(sources, query, Math.min(limit, MAX_LIMIT))
  const found = `{"tools":[${hits.map(({ source, position }) => source.tools.json(position))}]}`
  return objectText([
    ['content', JSON.stringify([{ type: 'text', text: found }])],
    ['structuredContent', found],
  ])
}
