import { z } from 'zod'
import { Problem } from '../../problem.ts'
import { operation } from '../operation.ts'
import { EVERYONE, ownerScope } from '../roles.ts'
import { recordFilterInput, resolveFilter } from './filter.ts'
import { namesIn } from './names.ts'
import { limitField } from './paging.ts'

const cursor = z.coerce
  .string()
  .regex(/^\d{1,15}(\.\d{1,15})*$/, 'expected a seq, or the next_before or next_after of a list')
  .optional()

export const listReceipts = operation({
  summary: 'List the records of the ledger, newest first',
  roles: EVERYONE,
  input: recordFilterInput.extend({
    limit: limitField.default(50),
    before: cursor.describe('Only records before this seq or next_before: the next page'),
    after: cursor.describe('Only records after this seq or next_after, oldest first: for polling'),
  }),
  async run(admin, { limit, before, after, ...input }) {
    const newestFirst = after === undefined
    const filter = await resolveFilter(admin, input)
    const { records, next, end } = await admin.store.records.page({ filter, after, before, newestFirst, limit })
    return {
      data: records,
      names: await namesIn(admin.store, records),
      has_more: next !== undefined,
      next_before: (newestFirst ? next : undefined) ?? null,
      next_after: (newestFirst ? undefined : next) ?? end,
    }
  },
})

export const showReceipt = operation({
  summary: 'Show a record, with the rules that a call was made or refused under',
  roles: EVERYONE,
  input: z.strictObject({ id: z.string().describe('Its request_id, its seq, or NODE:SEQ') }),
  async run(admin, { id }) {
    const { store } = admin
    const receipt = await store.records.find(id)
    if (!receipt || receipt.person_id !== (ownerScope(admin) ?? receipt.person_id)) {
      throw new Problem('not_found', `There is no record "${id}".`)
    }
    const rules = 'policy' in receipt && receipt.policy ? await store.records.rules(receipt.policy.sha256) : null
    const layers = (rules as { layers?: { id: string }[] } | null)?.layers ?? []
    return { receipt, rules, names: await namesIn(store, [receipt, ...layers.map(({ id }) => ({ subject: id }))]) }
  },
})
