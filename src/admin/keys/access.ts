import { setImmediate as yieldTurn } from 'node:timers/promises'
import { type Agent, loadAgent } from '../../gateway/keys/agent.ts'
import { knownToolsOf } from '../../gateway/keys/known-tools.ts'
import { loadTerms } from '../../gateway/keys/terms.ts'
import type { FlowLabel } from '../../policy/flow.ts'
import type { ToolClass } from '../../policy/known-tool.ts'
import type { Store } from '../../store/store.ts'
import { byRef } from '../fields.ts'
import { operation } from '../operation.ts'
import { EVERYONE } from '../roles.ts'
import { visibleKey } from './owners.ts'

export interface ToolAccess {
  name: string
  /** Whether every call waits for a person. Argument rules and the flow rule may hold others. */
  needs_approval: boolean
  classes: ToolClass[]
  /** Null unless the key is under the flow rule. */
  labels: FlowLabel[] | null
}

export interface ServerAccess {
  id: string
  name: string
  enabled: boolean
  /** The tools on record that the key may call. */
  tools: ToolAccess[]
  /** Whether any of these is open to it. */
  prompts: boolean
  resources: boolean
}

/** What a key may use under the rules of the servers, itself, its ancestors, its mandate and its owner together. */
export async function accessOf(store: Store, agent: Agent): Promise<ServerAccess[]> {
  const all: ServerAccess[] = []
  for (const server of (await store.servers.live()).filter(agent.mayUse)) {
    const { permissions, flow } = await loadTerms(store, agent, server)
    const permitted = [...(await knownToolsOf(store, server.id))].filter(([name]) => permissions.listsTool(name))
    const tools = permitted.map(([name, { possibleClasses, classes }]) => ({
      name,
      needs_approval: permissions.gatesTool(name),
      classes: possibleClasses.filter((one) => one !== '@read-only' || classes.includes(one)),
      labels: flow?.labels.ofTool(name) ?? null,
    }))
    const { id, name, enabled } = server
    all.push({
      id,
      name,
      enabled,
      tools,
      prompts: permissions.offers('prompts'),
      resources: permissions.offers('resources'),
    })
    await yieldTurn()
  }
  return all
}

export const showKeyAccess = operation({
  summary: 'List, by server, the tools that a key may call under all the rules that bind it',
  roles: EVERYONE,
  input: byRef,
  run: async (admin, { id }): Promise<{ data: ServerAccess[] }> => ({
    data: await accessOf(admin.store, await loadAgent(admin.store, await visibleKey(admin, id))),
  }),
})
