import { z } from 'zod'
import { moment } from '../../admin/ledger/filter.ts'
import { parseInput } from '../../admin/operation.ts'
import { isoTime } from '../../store/ledger/record-rows.ts'
import { findPrunable, pruneLedger } from '../../store/upkeep/prune.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { withProgress } from '../terminal/progress.ts'

export const prune: Command = command({
  args: {
    before: { type: 'string', required: true, valueHint: 'TIME', description: 'A UTC date or time, or an age (90d)' },
    'dry-run': { type: 'boolean', description: 'Only say what would be removed' },
  },
  async run({ args, admin, show }) {
    // Whoever means six months by "6m" would lose nearly every record.
    if (/^\d+m$/.test(args.before)) throw new UsageError('--before takes no "m"; give the age in hours, days or weeks')
    const { before } = parseInput(z.object({ before: moment }), args)
    const { store, actor } = await admin()
    const dry_run = args['dry-run'] === true
    const pruned = dry_run
      ? await findPrunable(store, before)
      : await withProgress('Pruning', (report) => pruneLedger(store, { before, actor }, report))
    show({ before: isoTime(before), ...pruned, dry_run }, ({ before, count, through_seq }) => {
      if (through_seq === null) return `No record is older than ${before}.`
      const records = `records ${through_seq - count + 1} to ${through_seq}, made before ${before}`
      return dry_run ? `This would remove ${records}.` : `Removed ${records}. Usage and budgets still count them.`
    })
  },
})
