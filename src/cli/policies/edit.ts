import { editPolicy } from '../../admin/policies/operations.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import {
  ALLOWLIST_EDIT_FLAGS,
  FLOW_DEFAULT,
  FLOW_FLAG,
  RULE_DEFAULTS,
  RULE_FLAGS,
  readRuleEdits,
} from '../rules/flags.ts'
import { describePolicy } from './describe.ts'

const DEFAULTS = { ...RULE_DEFAULTS, ...FLOW_DEFAULT }

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...RULE_FLAGS, ...FLOW_FLAG, ...ALLOWLIST_EDIT_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, readRuleEdits(args))
    show(warned(await editPolicy(await admin(), input)), describePolicy)
  },
})
