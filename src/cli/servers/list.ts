import { listServers } from '../../admin/servers/show.ts'
import { formatUsd } from '../../policy/money.ts'
import { printable } from '../../wire/printable.ts'
import { type Command, command } from '../frame/command.ts'
import { briefAllowlist, listing } from '../rules/describe.ts'
import { address, condition } from './describe.ts'

export const list: Command = command({
  async run({ admin, show }) {
    show(await listServers(await admin(), {}), ({ data }) => {
      const rows = data.map((server) => [
        server.name,
        server.id,
        condition(server),
        briefAllowlist(server.allowed_tools),
        formatUsd(server.price_micro_usd_per_call),
        address(server),
      ])
      const hint = 'There are no servers yet; add one with "sablegw servers add NAME URL".'
      const problems = data.map(({ name, health }) =>
        health?.problem ? `\n\n${name}: ${printable(health.problem)}` : '',
      )
      return listing(['NAME', 'ID', 'STATUS', 'TOOLS', 'PRICE', 'ADDRESS'], rows, hint) + problems.join('')
    })
  },
})
