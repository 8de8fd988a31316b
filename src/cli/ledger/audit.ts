import { auditTrail } from '../../admin/ledger/audit.ts'
import type { AuditEvent } from '../../admin/ledger/audit-events.ts'
import { recordFilterInput, resolveFilter } from '../../admin/ledger/filter.ts'
import { parseInput } from '../../admin/operation.ts'
import { type Command, command } from '../frame/command.ts'
import { printChunks } from '../terminal/print-chunks.ts'
import { RECORD_FILTER_FLAGS, valuesOf } from './flags.ts'

async function* asLines(trail: AsyncIterable<AuditEvent[]>): AsyncGenerator<string> {
  for await (const events of trail) yield events.map((event) => `${JSON.stringify(event)}\n`).join('')
}

export const audit: Command = command({
  args: {
    follow: { type: 'boolean', alias: 'f', description: 'Keep printing events as they happen' },
    ...RECORD_FILTER_FLAGS,
  },
  async run({ args, admin }) {
    const input = parseInput(recordFilterInput, valuesOf(RECORD_FILTER_FLAGS, args))
    const { store } = await admin()
    await printChunks(asLines(auditTrail(store, await resolveFilter(await admin(), input), args.follow === true)))
  },
})
