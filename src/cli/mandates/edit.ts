import { editMandate } from '../../admin/mandates/operations.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { RULE_DEFAULTS, RULE_FLAGS, readRuleEdits } from '../rules/flags.ts'
import { LIMIT_DEFAULTS, LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'
import { describeMandate } from './describe.ts'

const DEFAULTS = { ...LIMIT_DEFAULTS, ...RULE_DEFAULTS }

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...LIMIT_FLAGS, ...RULE_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, { ...readLimits(args), ...readRuleEdits(args) })
    show(warned(await editMandate(await admin(), input)), describeMandate)
  },
})
