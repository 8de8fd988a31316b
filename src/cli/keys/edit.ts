import { editKey } from '../../admin/keys/operations.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { RULE_DEFAULTS, readRuleEdits } from '../rules/flags.ts'
import { LIMIT_DEFAULTS } from '../rules/limit-flags.ts'
import { describeKey } from './describe.ts'
import { KEY_FLAGS, readKeyFlags } from './flags.ts'

const DEFAULTS = { ...LIMIT_DEFAULTS, servers: { server_ids: null }, policy: { policy_id: null }, ...RULE_DEFAULTS }

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...KEY_FLAGS },
  async run({ args, admin, show }) {
    const input = readEdit(args, DEFAULTS, { ...readKeyFlags(args), ...readRuleEdits(args) })
    show(warned(await editKey(await admin(), input)), describeKey)
  },
})
