import { z } from 'zod'
import { moment } from '../../admin/ledger/filter.ts'
import { parseInput } from '../../admin/operation.ts'
import { findPrunable, type Prunable, pruneLedger } from '../../store/upkeep/prune.ts'
import { usingReserve } from '../../store/upkeep/reserve.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { withProgress } from '../terminal/progress.ts'

function account({
  before,
  count,
  through_seq,
  chains,
  dry_run,
}: Prunable & { before: string; dry_run: boolean }): string {
  if (through_seq === null) return `No record is older than ${before}.`
  const which =
    chains.length > 1
      ? `${count} records of ${chains.length} nodes`
      : `records ${through_seq - count + 1} to ${through_seq}`
  const records = `${which}, made before ${before}`
  return dry_run ? `This would remove ${records}.` : `Removed ${records}. Usage and budgets still count them.`
}

export const prune: Command = command({
  args: {
    before: { type: 'string', required: true, valueHint: 'TIME', description: 'A UTC date or time, or an age (90d)' },
    'dry-run': { type: 'boolean', description: 'Only say what would be removed' },
  },
  async run({ args, home, admin, show }) {
    // Whoever means six months by "6m" would lose nearly every record.
    if (/^\d+m$/.test(args.before)) throw new UsageError('--before takes no "m"; give the age in hours, days or weeks')
    const { before } = parseInput(z.object({ before: moment }), args)
    const dry_run = args['dry-run'] === true
    // Even opening the store takes some space.
    const pruned = await usingReserve(home, async () => {
      const { store, actor } = await admin()
      return dry_run
        ? findPrunable(store, before)
        : withProgress('Pruning', (report) => pruneLedger(store, { before, actor }, report))
    })
    show({ before: new Date(before).toISOString(), ...pruned, dry_run }, account)
  },
})
