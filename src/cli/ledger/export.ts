import { createWriteStream, statSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { exportReceipts } from '../../admin/ledger/export.ts'
import { recordFilterInput, resolveFilter } from '../../admin/ledger/filter.ts'
import { parseInput } from '../../admin/operation.ts'
import { writeWhole } from '../../store/files.ts'
import { outputFile } from '../flags/output-file.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { printChunks } from '../terminal/print-chunks.ts'
import { withProgress } from '../terminal/progress.ts'
import { RECORD_FILTER_FLAGS, valuesOf } from './flags.ts'

export const receiptsExport: Command = command({
  args: {
    output: { type: 'string', alias: 'o', valueHint: 'FILE', description: 'Write to this file, not standard output' },
    ...RECORD_FILTER_FLAGS,
  },
  async run({ args, home, admin, show }) {
    const input = parseInput(recordFilterInput, valuesOf(RECORD_FILTER_FLAGS, args))
    const { store } = await admin()
    const filter = await resolveFilter(await admin(), input)
    const { output = '-' } = args
    if (output === '-') {
      const quiet = process.stdout.isTTY
      return withProgress('Exporting', async (report) =>
        printChunks((await exportReceipts(store, filter, quiet ? undefined : report)).chunks),
      )
    }
    const file = outputFile(output, home)
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) {
      throw new UsageError(`${output} is not a regular file`)
    }
    const headers = await withProgress('Exporting', (report) =>
      writeWhole(file, async (draft) => {
        const { headers, chunks } = await exportReceipts(store, filter, report)
        await pipeline(chunks, createWriteStream(draft))
        return headers
      }),
    )
    const count = headers.reduce((sum, header) => sum + header.count, 0)
    show(
      headers.length > 1 ? { count, chains: headers } : headers[0],
      () => `Wrote ${count} ${count === 1 ? 'record' : 'records'} to ${output}.`,
    )
  },
})
