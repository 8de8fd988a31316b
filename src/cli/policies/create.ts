import { shellQuote } from '../../admin/import/snippets.ts'
import { createPolicy } from '../../admin/policies/operations.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { FLOW_FLAG, RULE_FLAGS, readRules } from '../rules/flags.ts'
import { note } from '../terminal/output.ts'
import { describePolicy } from './describe.ts'

export const create: Command = command({
  args: { name: { type: 'positional', description: "The policy's name" }, ...RULE_FLAGS, ...FLOW_FLAG },
  async run({ args, json, admin, show }) {
    const input = { name: args.name, ...readRules(args) }
    show(warned(await createPolicy(await admin(), input)), describePolicy)
    if (!json) note(`\nNext: sablegw keys create NAME --policy ${shellQuote(args.name)}`)
  },
})
