import { z } from 'zod'
import { closedTo, PAUSED } from '../../gateway/access.ts'
import { loadAgent } from '../../gateway/keys/agent.ts'
import { priceOf, termsFor } from '../../gateway/keys/terms.ts'
import { toolChanged } from '../../gateway/listings/pins.ts'
import type { Decision } from '../../policy/permissions.ts'
import type { Refusal, RefusalCode } from '../../policy/refusal.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import { ref } from '../fields.ts'
import { operation } from '../operation.ts'

export interface Check {
  verdict: Decision['verdict']
  /** What the agent would find in `error.data.code`. */
  code: RefusalCode | null
  reason: string
  rule: Decision['rule'] | null
  price_micro_usd: number
}

export const checkCall = operation({
  summary: 'Say what would happen to a call, and which rule decides',
  input: z.strictObject({
    key: ref,
    server: ref,
    tool: z.string().min(1),
    arguments_json: z.string().optional().describe('The arguments as JSON text, so that no number is rounded'),
  }),
  async run({ store }, input): Promise<Check> {
    const args = readArguments(input.arguments_json)
    const agent = loadAgent(store, store.keys.resolve(input.key))
    const server = store.servers.resolveLive(input.server)
    const price_micro_usd = priceOf(server, input.tool)
    const refused = ({ code, message }: Refusal): Check => ({
      verdict: 'deny',
      code,
      reason: message,
      rule: null,
      price_micro_usd,
    })

    const closed =
      agent.refusal(Date.now()) ?? closedTo(agent, server) ?? (store.settings.get('paused') ? PAUSED : undefined)
    if (closed) return refused(closed)
    const { verdict, reason, rule = null } = await termsFor(agent, server).permissions.decideTool(input.tool, args)
    if (verdict === 'deny') return { verdict, code: 'policy_denied', reason, rule, price_micro_usd }
    const obstacle = store.ledger.preview(agent.accounts, price_micro_usd) ?? lastSeenChange(store, server, input.tool)
    return obstacle ? refused(obstacle) : { verdict, code: null, reason, rule, price_micro_usd }
  },
})

/** A real call asks the server first. A check dials nothing, so it goes by the last listing. */
function lastSeenChange(store: Store, server: Server, tool: string): Refusal | undefined {
  const pin = server.pin ? store.toolPins.fingerprints(server.id).get(tool) : undefined
  return pin && pin.seen_fp !== pin.accepted_fp ? toolChanged(server, tool) : undefined
}

function readArguments(text = '{}'): JsonNode {
  try {
    const args = readJson(Buffer.from(text))
    if (args.type === 'object') return args
  } catch (error) {
    if (error instanceof JsonError)
      throw new Problem('invalid_input', `The arguments cannot be read: ${error.message}.`)
    throw error
  }
  throw new Problem('invalid_input', 'The arguments must be a JSON object.')
}
