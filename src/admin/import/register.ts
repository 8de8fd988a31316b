import { noteDefinitions } from '../../gateway/listings/pins.ts'
import { literalEntry } from '../../policy/tool-entries.ts'
import { makePrivateFolder } from '../../store/home.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import { probeServer } from '../../upstream/client/probe.ts'
import { discover } from '../../upstream/oauth/discovery.ts'
import type { JsonNode } from '../../wire/json.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import type { Admin } from '../operation.ts'
import { saveNewServer } from '../servers/add.ts'
import { awaitTools } from '../servers/first-tools.ts'
import { tryServer } from '../servers/test.ts'
import type { Placement } from './plan.ts'
import { commonFolder } from './read-entry.ts'
import { type Restriction, sortTools } from './restrictions.ts'
import { cannot } from './variables.ts'

export interface Registered {
  /** Null if the server wants a login before it lists any. */
  tools: string[] | null
  warnings: string[]
}

async function wantsLogin(server: Server, target: Target): Promise<boolean> {
  if (target.transport !== 'http' || 'authorization' in target.headers) return false
  return discover({ server, target }).then(
    ({ demandsLogin }) => demandsLogin,
    () => false,
  )
}

/** A server may list further tools to a client that declares these. */
const CAPABILITIES = JSON.stringify({
  roots: {},
  sampling: {},
  elicitation: { form: {}, url: {} },
  extensions: { [`${META_PREFIX}ui`]: { mimeTypes: ['text/html;profile=mcp-app'] } },
})

/** By name. Null if the server wants a login first. */
async function listedTools({ store }: Admin, server: Server, target: Target): Promise<Map<string, JsonNode> | null> {
  try {
    const { tools } = await probeServer(store, server, target)
    const further = await probeServer(store, server, target, { capabilities: CAPABILITIES }).catch(() => undefined)
    const listed = new Map<string, JsonNode>()
    for (const tool of [...tools, ...(further?.tools ?? [])]) {
      const name = tool.get('name')?.string()
      if (name !== undefined && !listed.has(name)) listed.set(name, tool)
    }
    return listed
  } catch (error) {
    if (await wantsLogin(server, target)) return null
    // Its usual remedy names commands that need the server to be registered.
    if (error instanceof Error)
      error.message = error.message.replace(/Ask the operator to renew it .*/, 'Mend its headers and try again.')
    throw error
  }
}

/** Adds a server with the tools that it has now, under these restrictions. One that does not answer is not added. */
export async function register(
  admin: Admin,
  { server, target: planned, input }: Placement,
  options: { restrictions: Restriction[]; unconfined: boolean },
): Promise<Registered> {
  const confinement = options.unconfined && planned.transport === 'stdio' && { unconfined: true }
  const target = { ...planned, ...confinement }
  if (input.cwd === commonFolder()) makePrivateFolder(input.cwd)
  const listed = await listedTools(admin, server, target)
  if (!listed && options.restrictions.length > 0) {
    throw cannot(
      'It lists no tools before a login, so its rules for them cannot be kept; use "sablegw setup" or "sablegw servers add".',
    )
  }
  const { permitted, asked } = sortTools([...(listed?.keys() ?? [])], options.restrictions)
  const saved = await saveNewServer(admin, {
    ...input,
    ...confinement,
    name: server.name,
    allow_private: server.allow_private,
    allowed_tools: permitted.map(literalEntry),
    require_approval_for: asked.map(literalEntry),
    allowed_prompts: ['*'],
    allowed_resources: ['*'],
  })
  if (!listed) {
    await awaitTools(admin.store, saved.id)
    return { tools: null, warnings: [] }
  }
  // The first listing on record is the accepted one, so it should be the whole.
  await noteDefinitions(admin.store, saved, [...listed.values()])
  return { tools: permitted, warnings: (await tryServer(admin, saved)).warnings }
}
