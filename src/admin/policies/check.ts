import { z } from 'zod'
import { loadAgent } from '../../gateway/keys/agent.ts'
import { priceOf } from '../../gateway/keys/terms.ts'
import { previewCall } from '../../gateway/preview.ts'
import type { FlowLabel } from '../../policy/flow.ts'
import type { Decision, RuleName } from '../../policy/permissions.ts'
import type { RefusalCode } from '../../policy/refusal.ts'
import { ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { readArguments } from '../tool-arguments.ts'

export interface Check {
  verdict: Decision['verdict']
  /** What the agent would find in `error.data.code`. */
  code: RefusalCode | null
  reason: string
  /** The rule, and its entry, that refuses the call or asks for a person. */
  rule: RuleName | null
  /** The entry of each allowlist that takes in the tool. */
  permitted_by: RuleName[]
  /** Under the flow rule, what the tool is taken for. */
  labels: FlowLabel[] | null
  price_micro_usd: number
}

export const checkCall = operation({
  summary: 'Say what would happen to a call, and which rule decides',
  roles: AUDITORS,
  input: z.strictObject({
    key: ref,
    server: ref,
    tool: z.string().min(1),
    arguments_json: z.string().optional().describe('The arguments as JSON text, so that no number is rounded'),
  }),
  async run({ store }, input): Promise<Check> {
    const args = readArguments(input.arguments_json)
    const agent = await loadAgent(store, await store.keys.resolve(input.key))
    const server = await store.servers.resolveLive(input.server)
    const preview = await previewCall(store, agent, server.id, input.tool, args)
    const { refusal, decision, waits, approval } = preview
    const standing = approval && `The standing approval ${approval.id} of ${approval.approved_by} lets it through.`
    return {
      verdict: refusal ? 'deny' : waits ? 'approve' : 'allow',
      code: refusal?.code ?? null,
      reason: refusal?.message ?? standing ?? (decision as Decision).reason,
      rule: ((!refusal || decision?.verdict === 'deny') && decision?.rule) || null,
      permitted_by: preview.permittedBy ?? [],
      labels: preview.labels ?? null,
      price_micro_usd: priceOf(server, input.tool),
    }
  },
})
