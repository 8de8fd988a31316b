import { editMandate } from '../../admin/mandates/operations.ts'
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
import { LIMIT_DEFAULTS, LIMIT_FLAGS, readLimitEdits } from '../rules/limit-flags.ts'
import { describeMandate } from './describe.ts'

const DEFAULTS = { ...LIMIT_DEFAULTS, ...RULE_DEFAULTS, ...FLOW_DEFAULT }

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...LIMIT_FLAGS, ...RULE_FLAGS, ...FLOW_FLAG, ...ALLOWLIST_EDIT_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, { ...readLimitEdits(args), ...readRuleEdits(args) })
    show(warned(await editMandate(await admin(), input)), describeMandate)
  },
})
