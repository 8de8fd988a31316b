import { z } from 'zod'
import { callTool } from '../../gateway/call-tool.ts'
import { Problem } from '../../problem.ts'
import { change } from '../change.ts'
import { ref, toolName } from '../fields.ts'
import { operation } from '../operation.ts'
import { KEY_OWNERS } from '../roles.ts'
import { readArguments } from '../tool-arguments.ts'
import { visibleKey } from './owners.ts'

export interface Tried {
  /** The JSON-RPC answer, with its receipt or its refusal. It is text, since parsing would round large numbers. */
  answer_json: string
}

export const tryTool = operation({
  summary:
    "Make a real call as a key, under its rules and at its cost. A key that has an owner is for that person's use",
  roles: KEY_OWNERS,
  input: z.strictObject({
    id: ref,
    server: ref.describe("A server's name"),
    tool: toolName,
    arguments_json: z.string().optional().describe('The arguments as JSON text, so that no number is rounded'),
  }),
  async run(admin, { id, server, tool, arguments_json }): Promise<Tried> {
    const { gateway, person } = admin
    if (!gateway) throw new Problem('unavailable', 'Only a running gateway can call a tool.')
    const args = readArguments(arguments_json)
    const key = await visibleKey(admin, id)
    // The call would carry that person's name, and their credential.
    if (key.owner_id && key.owner_id !== person?.id) {
      throw new Problem('forbidden', "This key is another person's. Try the tool with a key of your own.")
    }
    const about = { subject: key.id, key_id: key.id, person_id: key.owner_id }
    await change(admin, ({ record }) => record({ action: 'key.call', ...about, details: { server, tool } }))
    return { answer_json: (await callTool(gateway, key.id, server, tool, args)).text() }
  },
})
