import { exportReceipts } from '../admin/ledger/export.ts'
import { recordFilterInput, resolveFilter } from '../admin/ledger/filter.ts'
import { operation } from '../admin/operation.ts'

export const downloadExport = operation({
  summary: 'Download records as a signed export, in JSON Lines',
  input: recordFilterInput,
  async run({ store }, input) {
    const { chunks } = await exportReceipts(store, await resolveFilter(store, input))
    const body = new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next()
        if (done) controller.close()
        else controller.enqueue(Buffer.from(value))
      },
    })
    const headers = {
      'content-type': 'application/jsonl',
      'content-disposition': 'attachment; filename="receipts.jsonl"',
    }
    return new Response(body, { headers })
  },
})
