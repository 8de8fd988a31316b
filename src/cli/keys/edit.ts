import { editKey } from '../../admin/keys/operations.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { ALLOWLIST_EDIT_FLAGS, FLOW_DEFAULT, RULE_DEFAULTS, readRuleEdits } from '../rules/flags.ts'
import { LIMIT_DEFAULTS, readLimitEdits } from '../rules/limit-flags.ts'
import { describeKey } from './describe.ts'
import { KEY_FLAGS, readKeyFlags } from './flags.ts'

const DEFAULTS = {
  ...LIMIT_DEFAULTS,
  servers: { server_ids: null },
  policy: { policy_id: null },
  ...RULE_DEFAULTS,
  ...FLOW_DEFAULT,
}

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...KEY_FLAGS, ...ALLOWLIST_EDIT_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, { ...readKeyFlags(args, readLimitEdits), ...readRuleEdits(args) })
    show(warned(await editKey(await admin(), input)), describeKey)
  },
})
