import { createPolicy } from '../../admin/policies.ts'
import { shellQuote } from '../../admin/snippets.ts'
import { type Command, command } from '../command.ts'
import { warned } from '../describe.ts'
import { RULE_FLAGS, readRules } from '../flags/rules.ts'
import { note } from '../output.ts'
import { describePolicy } from './describe.ts'

export const create: Command = command({
  args: { name: { type: 'positional', description: "The policy's name" }, ...RULE_FLAGS },
  async run({ args, json, admin, show }) {
    const input = { name: args.name, ...readRules(args) }
    show(warned(await createPolicy(await admin(), input)), describePolicy)
    if (!json) note(`\nNext: sablegw keys create NAME --policy ${shellQuote(args.name)}`)
  },
})
