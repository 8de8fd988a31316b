import { noteDefinitions } from '../../gateway/listings/pins.ts'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import { probeServer } from '../../upstream/client/probe.ts'
import type { JsonNode } from '../../wire/json.ts'
import { change } from '../change.ts'
import { byRef } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { guardedTools } from '../rules/fields.ts'
import { registeredServer } from './registered.ts'
import { storedTarget } from './target.ts'
import { type ServerView, serverView } from './view.ts'

export interface TestResult {
  tools: string[]
  permitted: string[]
  /** In the allowlist, but not on the server. */
  missing: string[]
  /** The server's own words. */
  definitions: { name: string; description: string }[]
  warnings: string[]
}

/** `test` is null if the server was not tried, or did not answer. */
export type TriedServerView = ServerView & { test: TestResult | null; warnings: string[] }

function compareTools(server: Server, listed: JsonNode[]): TestResult {
  const definitions = listed.flatMap((tool) => {
    const name = tool.get('name')?.string()
    return name === undefined ? [] : [{ name, description: tool.get('description')?.string() ?? '' }]
  })
  const offered = new Set(definitions.map(({ name }) => name))
  const allowed = server.rules.allowed_tools
  const lacking = (names: string[]): string[] => [...new Set(names)].filter((name) => !offered.has(name))
  const unknown = lacking([...(allowed ?? []), ...guardedTools(server.rules), ...Object.keys(server.tool_prices)])
  return {
    tools: [...offered],
    permitted: [...offered].filter((name) => allowed?.includes(name) ?? true),
    missing: lacking(allowed ?? []),
    definitions,
    warnings: unknown.length > 0 ? [`The server has no tool named ${unknown.join(', ')}.`] : [],
  }
}

/** Stores what a probe found, unless the server was removed or pointed elsewhere meanwhile. */
function storeFindings(
  admin: Admin,
  server: Server,
  probed: Target,
  problem: string | null,
  url?: string,
): Promise<void> {
  return change(admin, async ({ store, record }) => {
    if (JSON.stringify(await storedTarget(store, server)) !== JSON.stringify(probed)) return
    await store.servers.setHealth(server.id, problem)
    if (url === undefined || probed.transport !== 'http') return
    await store.servers.setTarget(server.id, { ...probed, url })
    await record({ action: 'server.edit', subject: server.id, server_id: server.id, details: { sealed: ['url'] } })
  })
}

async function probe(admin: Admin, server: Server): Promise<TestResult> {
  const target = await storedTarget(admin.store, server)
  if (!target) {
    throw new Problem('conflict', `The address of "${server.name}" is lost; give it again with "sablegw servers edit".`)
  }
  const { tools, movedTo } = await probeServer(admin.store, server, target).catch(async (error: Error) => {
    if (!isUpstreamFailure(error)) throw error
    // What a failed command printed may repeat its sealed arguments, so it is never stored or sent over HTTP.
    const problem = error.message.replace(
      / It printed: .*/s,
      ` For its output, run: sablegw servers test ${server.name}`,
    )
    await storeFindings(admin, server, target, problem)
    throw admin.isLocal ? error : new Problem('upstream_failed', problem)
  })
  await storeFindings(admin, server, target, null, movedTo)
  await noteDefinitions(admin.store, server, tools)
  const result = compareTools(server, tools)
  const changed = (await serverView(admin.store, server)).changed_tools
  if (changed.length > 0) {
    const effect = server.pin ? 'changed, and refused until accepted' : 'changed'
    result.warnings.push(`${changed.join(', ')}: ${effect}; see "sablegw servers show ${server.name}".`)
  }
  if (movedTo) result.warnings.unshift(`The server redirects to ${new URL(movedTo).pathname}, so that URL was stored.`)
  return result
}

const isUpstreamFailure = (error: unknown): error is Problem =>
  error instanceof Problem && error.code === 'upstream_failed'

/** Tests a server that has just been saved. A failure is only a warning. */
export async function tryServer(admin: Admin, server: Server): Promise<TriedServerView> {
  try {
    const test = await probe(admin, server)
    return { ...(await serverView(admin.store, server)), test, warnings: test.warnings }
  } catch (error) {
    if (!isUpstreamFailure(error)) throw error
    return {
      ...(await serverView(admin.store, server)),
      test: null,
      warnings: [`Saved, but its test failed. ${error.message}`],
    }
  }
}

export const testServer = operation({
  summary: 'Run the handshake and tools/list on a server, and compare its tools with the allowlist',
  input: byRef,
  run: async (admin, { id }): Promise<TestResult> => probe(admin, await registeredServer(admin.store, id)),
})
