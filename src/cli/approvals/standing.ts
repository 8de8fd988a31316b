import { listStandingApprovals, withdrawStandingApproval } from '../../admin/approvals/standing.ts'
import { command } from '../frame/command.ts'
import { listing } from '../rules/describe.ts'

export const list = command({
  async run({ admin, show }) {
    show(await listStandingApprovals(await admin(), {}), ({ data }) =>
      listing(
        ['ID', 'KEY', 'SERVER', 'TOOL', 'APPROVED BY', 'UNTIL'],
        data.map((one) => [one.id, one.key_name, one.server_name, one.tool, one.approved_by, one.expires_at]),
        'There is no standing approval; give one with "sablegw approvals approve ID --for 1h".',
      ),
    )
  },
})

export const withdraw = command({
  args: { id: { type: 'positional', description: 'The id that "approvals standing" shows' } },
  async run({ admin, args, show }) {
    show(
      await withdrawStandingApproval(await admin(), { id: args.id }),
      ({ key_name, tool, server_name }) => `${key_name} must ask again to call ${tool} on ${server_name}.`,
    )
  },
})
