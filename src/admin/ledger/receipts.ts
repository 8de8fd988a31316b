import { z } from 'zod'
import { Problem } from '../../problem.ts'
import { operation } from '../operation.ts'
import { recordFilterInput, resolveFilter } from './filter.ts'
import { namesIn } from './names.ts'

const seq = z.coerce.number().int().min(0).optional()

export const listReceipts = operation({
  summary: 'List the records of the ledger, newest first',
  input: recordFilterInput.extend({
    limit: z.coerce.number().int().min(1).max(1000).default(50),
    before: seq.describe('Only records below this seq: the next page'),
    after: seq.describe('Only records above this seq, oldest first: for polling'),
  }),
  async run({ store }, { limit, before, after, ...input }) {
    const { last } = await store.records.bounds()
    const found = await store.records.list({
      filter: await resolveFilter(store, input),
      after,
      before: Math.min(before ?? Number.POSITIVE_INFINITY, last + 1),
      newestFirst: after === undefined,
      limit: limit + 1,
    })
    const data = found.slice(0, limit)
    const stoppedAt = found.length > limit ? data.at(-1)?.seq : undefined
    return {
      data,
      names: await namesIn(store, data),
      has_more: stoppedAt !== undefined,
      next_before: (after === undefined ? stoppedAt : undefined) ?? null,
      next_after: (after === undefined ? undefined : stoppedAt) ?? last,
    }
  },
})

export const showReceipt = operation({
  summary: 'Show a record, with the rules that a call was made under',
  input: z.strictObject({ id: z.string().describe('Its request_id or its seq') }),
  async run({ store }, { id }) {
    const receipt = await store.records.find(id)
    if (!receipt) throw new Problem('not_found', `There is no record "${id}".`)
    const rules = receipt.kind === 'mcp_call' ? await store.records.rules(receipt.policy.sha256) : null
    return { receipt, rules, names: await namesIn(store, [receipt]) }
  },
})
