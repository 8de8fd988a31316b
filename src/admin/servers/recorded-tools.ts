import { type KnownTool, knownTool, type ToolDefinition } from '../../policy/known-tool.ts'
import { byRef } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { registeredServer } from './registered.ts'

export interface RecordedTool extends KnownTool {
  name: string
  /** The server's own words, as last seen. */
  description: string
  fp: string
}

export const listRecordedTools = operation({
  summary: "List a server's tools as they were last seen, with the classes that rules go by. The server is not asked",
  roles: AUDITORS,
  input: byRef,
  async run({ store }, { id }): Promise<{ data: RecordedTool[] }> {
    const pins = await store.toolPins.of((await registeredServer(store, id)).id)
    const data = pins.map(({ tool: name, accepted, seen, seen_fp: fp }) => {
      const definition: ToolDefinition = JSON.parse(seen)
      const description = typeof definition.description === 'string' ? definition.description : ''
      return { name, description, fp, ...knownTool(name, JSON.parse(accepted ?? 'null'), definition) }
    })
    return { data }
  },
})
