import { listMandates } from '../../admin/mandates/operations.ts'
import { formatUsd } from '../../policy/money.ts'
import { type Command, command } from '../frame/command.ts'
import { briefAllowlist, budget, listing, standing } from '../rules/describe.ts'

export const list: Command = command({
  async run({ admin, show }) {
    show(await listMandates(await admin(), {}), ({ data }) =>
      listing(
        ['NAME', 'ID', 'STATUS', 'SPENT', 'BUDGET', 'TOOLS', 'EXPIRES'],
        data.map((mandate) => [
          mandate.name,
          mandate.id,
          standing(mandate),
          formatUsd(mandate.spent_micro_usd),
          budget(mandate),
          briefAllowlist(mandate.allowed_tools),
          mandate.expires_at ?? 'never',
        ]),
        'There are no mandates yet; make one with "sablegw mandates create NAME --budget USD".',
      ),
    )
  },
})
