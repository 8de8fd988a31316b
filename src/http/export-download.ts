import { exportReceipts } from '../admin/ledger/export.ts'
import { recordFilterInput, resolveFilter } from '../admin/ledger/filter.ts'
import { operation } from '../admin/operation.ts'
import { AUDITORS } from '../admin/roles.ts'

export const downloadExport = operation({
  summary: 'Download records as a signed export, in JSON Lines',
  roles: AUDITORS,
  input: recordFilterInput,
  async run(admin, input) {
    const { chunks } = await exportReceipts(admin.store, await resolveFilter(admin, input))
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
