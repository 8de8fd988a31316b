import { z } from 'zod'
import { Problem } from '../../problem.ts'
import type { ToolPin } from '../../store/registry/tool-pins.ts'
import { change } from '../change.ts'
import { ref, toolName } from '../fields.ts'
import { operation } from '../operation.ts'
import { registeredServer } from './registered.ts'
import { changedPins } from './view.ts'

const input = z.strictObject({
  id: ref,
  tools: z.array(toolName).optional().describe('Only these tools'),
  fingerprints: z
    .array(z.string().regex(/^[0-9a-f]{64}$/, 'must be a whole seen_fp'))
    .optional()
    .describe('Only the definitions with these seen_fp values. Nothing is accepted if one has changed again'),
})

function chosen(changed: ToolPin[], { tools, fingerprints }: z.output<typeof input>): ToolPin[] {
  const unchanged = tools?.find((tool) => !changed.some((pin) => pin.tool === tool))
  if (unchanged) throw new Problem('conflict', `The tool "${unchanged}" has no change to accept.`)
  if (fingerprints?.some((reviewed) => !changed.some((pin) => pin.seen_fp === reviewed))) {
    throw new Problem('conflict', 'A definition is no longer the one that was reviewed; look at the changes again.')
  }
  return changed.filter((pin) => (tools?.includes(pin.tool) ?? true) && (fingerprints?.includes(pin.seen_fp) ?? true))
}

export const acceptDefinitions = operation({
  summary: "Accept a server's changed tool definitions, as they were last seen",
  input,
  run: (admin, input): Promise<{ accepted: string[] }> =>
    change(admin, async ({ store, record }) => {
      const server = await registeredServer(store, input.id)
      const { id } = server
      const pins = chosen(await changedPins(store, server), input)
      for (const pin of pins) await store.toolPins.save(id, { ...pin, accepted_fp: pin.seen_fp, accepted: pin.seen })
      const tools = pins.map(({ tool, seen_fp }) => ({ tool, fp: seen_fp }))
      if (tools.length > 0) await record({ action: 'server.accept', subject: id, server_id: id, details: { tools } })
      return { accepted: pins.map(({ tool }) => tool) }
    }),
})
