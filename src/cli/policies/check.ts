import { type Check, checkCall } from '../../admin/policies/check.ts'
import { formatUsd } from '../../policy/money.ts'
import type { RuleName } from '../../policy/permissions.ts'
import { type Command, command } from '../frame/command.ts'
import { type Fact, facts } from '../rules/describe.ts'

const OUTCOMES: Record<Check['verdict'], string> = { allow: 'allowed', approve: 'waits for approval', deny: 'refused' }

const describeRule = ({ type, id, name, entry }: RuleName): string =>
  `${entry === undefined ? '' : `"${entry}" in `}${name} of ${type} ${id}`

export const check: Command = command({
  args: {
    key: { type: 'string', required: true, valueHint: 'KEY', description: "The key's name or id" },
    server: { type: 'string', required: true, valueHint: 'SERVER', description: "The server's name or id" },
    tool: { type: 'string', required: true, valueHint: 'TOOL', description: "The tool's name" },
    args: { type: 'string', valueHint: 'JSON', description: "The call's arguments (default {})" },
  },
  async run({ args: { key, server, tool, args }, admin, show }) {
    show(
      await checkCall(await admin(), { key, server, tool, arguments_json: args }),
      ({ verdict, code, reason, rule, permitted_by, labels, price_micro_usd }) =>
        facts([
          ['outcome', OUTCOMES[verdict] + (code ? ` (${code})` : '')],
          ['reason', reason],
          ['rule', rule && describeRule(rule)],
          ...permitted_by.map((entry): Fact => ['permitted by', describeRule(entry)]),
          ['labels', labels && (labels.join(', ') || 'none')],
          ['price', verdict !== 'deny' && formatUsd(price_micro_usd)],
        ]),
    )
  },
})
