import { shellQuote } from '../../admin/import/snippets.ts'
import { createMandate } from '../../admin/mandates/operations.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { FLOW_FLAG, RULE_FLAGS, readRules } from '../rules/flags.ts'
import { LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'
import { note } from '../terminal/output.ts'
import { describeMandate } from './describe.ts'

export const create: Command = command({
  args: {
    name: { type: 'positional', description: "The mandate's name" },
    ...LIMIT_FLAGS,
    ...RULE_FLAGS,
    ...FLOW_FLAG,
  },
  async run({ args, json, admin, show }) {
    const input = { name: args.name, ...readLimits(args), ...readRules(args) }
    show(warned(await createMandate(await admin(), input)), describeMandate)
    if (!json) note(`\nNext: sablegw keys create NAME --mandate ${shellQuote(args.name)}`)
  },
})
