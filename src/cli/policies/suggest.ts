import { shellQuote } from '../../admin/import/snippets.ts'
import { type Suggestion, suggestPolicy } from '../../admin/policies/suggest.ts'
import { type Command, command } from '../frame/command.ts'
import { allowlist, facts, ruleFacts } from '../rules/describe.ts'
import { note } from '../terminal/output.ts'

export const suggest: Command = command({
  args: {
    key: { type: 'string', required: true, valueHint: 'KEY', description: "The key's name or id" },
    since: { type: 'string', valueHint: '7d|DATE', description: 'How far back to look (7d)' },
    save: { type: 'string', valueHint: 'NAME', description: 'Make the rules a policy of this name' },
  },
  async run({ args: { key, since, save }, json, admin, show }) {
    const suggestion = await suggestPolicy(await admin(), { key, since, save })
    show(suggestion, describe)
    if (json) return
    if (save === undefined) note('\nTo make these rules a policy, add --save NAME.')
    else note(`\nSaved. To put it in force, run: sablegw keys edit ${shellQuote(key)} --policy ${shellQuote(save)}`)
  },
})

function describe(suggestion: Suggestion): string {
  const { key_name, used, since, server_names, takes_away } = suggestion
  const closed = [takes_away.prompts && 'all prompts', takes_away.resources && 'all resources']
  return facts([
    ['key', key_name],
    ['calls', `${used.reduce((sum, { calls }) => sum + calls, 0)} since ${since}`],
    ['servers', allowlist(server_names)],
    ...ruleFacts(suggestion),
    ['takes away', [...takes_away.tools, ...closed].filter(Boolean).join(', ') || 'nothing'],
  ])
}
