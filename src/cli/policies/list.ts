import { listPolicies } from '../../admin/policies/operations.ts'
import { type Command, command } from '../frame/command.ts'
import { briefAllowlist, listing } from '../rules/describe.ts'

export const list: Command = command({
  async run({ admin, show }) {
    show(await listPolicies(await admin(), {}), ({ data }) =>
      listing(
        ['NAME', 'ID', 'TOOLS', 'APPROVAL FOR', 'ARGUMENT RULES'],
        data.map((policy) => [
          policy.name,
          policy.id,
          briefAllowlist(policy.allowed_tools),
          briefAllowlist(policy.require_approval_for),
          String(policy.argument_rules.length),
        ]),
        'There are no policies yet; make one with "sablegw policies create NAME --tools a,b".',
      ),
    )
  },
})
