import { editMandate } from '../../admin/mandates.ts'
import { type Command, command } from '../command.ts'
import { warned } from '../describe.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { LIMIT_DEFAULTS, LIMIT_FLAGS, readLimits } from '../flags/limits.ts'
import { RULE_DEFAULTS, RULE_FLAGS, readRuleEdits } from '../flags/rules.ts'
import { describeMandate } from './describe.ts'

const DEFAULTS = { ...LIMIT_DEFAULTS, ...RULE_DEFAULTS }

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...LIMIT_FLAGS, ...RULE_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, { ...readLimits(args), ...readRuleEdits(args) })
    show(warned(await editMandate(await admin(), input)), describeMandate)
  },
})
