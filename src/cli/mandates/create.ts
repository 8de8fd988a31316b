import { createMandate } from '../../admin/mandates.ts'
import { shellQuote } from '../../admin/snippets.ts'
import { type Command, command } from '../command.ts'
import { warned } from '../describe.ts'
import { LIMIT_FLAGS, readLimits } from '../flags/limits.ts'
import { RULE_FLAGS, readRules } from '../flags/rules.ts'
import { note } from '../output.ts'
import { describeMandate } from './describe.ts'

export const create: Command = command({
  args: { name: { type: 'positional', description: "The mandate's name" }, ...LIMIT_FLAGS, ...RULE_FLAGS },
  async run({ args, json, admin, show }) {
    const input = { name: args.name, ...readLimits(args), ...readRules(args) }
    show(warned(await createMandate(await admin(), input)), describeMandate)
    if (!json) note(`\nNext: sablegw keys create NAME --mandate ${shellQuote(args.name)}`)
  },
})
