import { editPolicy } from '../../admin/policies/operations.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { RULE_DEFAULTS, RULE_FLAGS, readRuleEdits } from '../rules/flags.ts'
import { describePolicy } from './describe.ts'

export const edit: Command = command({
  args: { ...editFlags(RULE_DEFAULTS), ...RULE_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, RULE_DEFAULTS, readRuleEdits(args))
    show(warned(await editPolicy(await admin(), input)), describePolicy)
  },
})
