import { addPerson, editPerson, listPeople, removePerson, showPerson } from '../../admin/people/operations.ts'
import type { PersonView } from '../../admin/people/view.ts'
import { formatUsd } from '../../policy/money.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { byName } from '../frame/by-name.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { allowlist, briefAllowlist, budget, listing, warned } from '../rules/describe.ts'
import { LIMIT_DEFAULTS, readLimitEdits } from '../rules/limit-flags.ts'
import { note, table } from '../terminal/output.ts'
import { PERSON_FLAGS, readPersonFlags } from './flags.ts'

const DEFAULTS = {
  email: { email: null },
  policy: { policy_id: null },
  servers: { server_ids: null },
  budget: LIMIT_DEFAULTS.budget,
  budgets: LIMIT_DEFAULTS.budgets,
  rate: LIMIT_DEFAULTS.rate,
}

function keyRights({ role, may_make_keys }: PersonView): string {
  if (may_make_keys) return 'yes'
  return role === 'auditor' ? 'no' : 'not until they are given --policy, --budget or --servers'
}

const describe = (person: PersonView): string =>
  table([
    ['Person', `${person.name} (${person.id})`],
    ['Role', person.role],
    ['Email', person.email ?? 'none'],
    ['Makes keys', keyRights(person)],
    ['Policy', person.policy_name ?? 'none'],
    ['Servers', allowlist(person.server_names)],
    ['Budget', budget(person)],
    ['Spent', formatUsd(person.spent_micro_usd)],
    ['Rate', person.rate_per_minute === null ? 'no limit' : `${person.rate_per_minute}/min`],
  ])

export const add: Command = command({
  args: { name: { type: 'positional', description: 'How the ledger will name them' }, ...PERSON_FLAGS },
  async run({ args, admin, show }) {
    const { role, ...input } = readPersonFlags(args)
    if (!role) throw new UsageError('--role is missing (use admin, approver, auditor or member)')
    const person = await addPerson(await admin(), { name: args.name, role, ...input })
    show(person, describe)
    note(
      `\nFor a link that signs them in, run: sablegw portal --as ${/^[\w.-]+$/.test(person.name) ? person.name : person.id}`,
    )
  },
})

export const list: Command = command({
  async run({ admin, show }) {
    show(await listPeople(await admin(), {}), ({ data }) =>
      listing(
        ['NAME', 'ROLE', 'EMAIL', 'SPENT', 'BUDGET', 'SERVERS', 'POLICY'],
        data.map((person) => [
          person.name,
          person.role,
          person.email ?? '',
          formatUsd(person.spent_micro_usd),
          budget(person),
          briefAllowlist(person.server_names),
          person.policy_name ?? '',
        ]),
        'There are no people yet; add one with "sablegw people add NAME --role ROLE".',
      ),
    )
  },
})

export const show: Command = byName(showPerson, describe)

export const edit: Command = command({
  args: { ...editFlags(DEFAULTS), ...PERSON_FLAGS },
  run: async ({ args, admin, show }) =>
    show(
      warned(await editPerson(await admin(), readEdit(args, DEFAULTS, readPersonFlags(args, readLimitEdits)))),
      describe,
    ),
})

export const remove: Command = byName(
  removePerson,
  ({ name, keys_revoked }) => `Removed ${name}, with their sign-ins and credentials. Keys revoked: ${keys_revoked}.`,
)
