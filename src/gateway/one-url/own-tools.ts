import { formatUsd } from '../../policy/money.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Store } from '../../store/store.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { Agent } from '../keys/agent.ts'
import { creditOf } from '../keys/credit.ts'

interface OwnTool {
  description: string
  inputSchema: object
  run(store: Store, agent: Agent, args: JsonNode | undefined): Promise<object>
}

const result = (text: string, structuredContent: object): object => ({
  content: [{ type: 'text', text }],
  structuredContent,
})

/** Free, and never forwarded. Their names have no `__`, so no server's tool can have one of them. */
export const OWN_TOOLS: Map<string, OwnTool> = new Map<string, OwnTool>([
  [
    'sable_remaining_budget',
    {
      description: 'Says how much this agent may still spend on tool calls. Free.',
      inputSchema: { type: 'object', properties: {} },
      async run(store, agent) {
        const credit = await creditOf(store, agent)
        const { remaining_micro_usd: remaining, renews_at } = credit
        const renewal = renews_at ? ` The budget renews at ${renews_at}.` : ''
        return result(
          remaining === null ? 'This key has no spending limit.' : `${formatUsd(remaining)} is left.${renewal}`,
          credit,
        )
      },
    },
  ],
  [
    'sable_verify_receipt',
    {
      description:
        "Checks that a receipt (a result's _meta.sable_receipt) is unaltered and was signed by this gateway. Free.",
      inputSchema: { type: 'object', properties: { receipt: { type: 'object' } }, required: ['receipt'] },
      async run(store, _agent, args) {
        const receipt = args?.get('receipt')
        if (!receipt)
          return { content: [{ type: 'text', text: 'Give the whole receipt as "receipt".' }], isError: true }
        const { verifyReceipt } = await import('../../receipts/verify/verify.ts')
        const verdict = verifyReceipt(nodeCrypto, receipt, await store.signers.publicKeys())
        return result(verdict.reason ?? 'The receipt is intact, and this gateway signed it.', verdict)
      },
    },
  ],
])

export const OWN_DEFINITIONS: string[] = [...OWN_TOOLS].map(([name, { description, inputSchema }]) =>
  JSON.stringify({ name, description, inputSchema, annotations: { readOnlyHint: true, openWorldHint: false } }),
)
