import type { z } from 'zod'
import { given } from '../../admin/change.ts'
import type { editPerson } from '../../admin/people/operations.ts'
import type { PersonView } from '../../admin/people/view.ts'
import type { Role } from '../../admin/roles.ts'
import type { Settings } from '../flags/settings.ts'
import { readList } from '../flags/values.ts'
import type { Values } from '../frame/command.ts'
import { LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'

export const PERSON_FLAGS = {
  role: {
    type: 'string',
    valueHint: 'admin|approver|auditor|member',
    description: 'What they may do',
    saved: ({ role }) => role,
  },
  email: {
    type: 'string',
    valueHint: 'ADDRESS',
    description: "The address that signs them in through the team's provider",
    saved: ({ email }) => email,
  },
  policy: {
    type: 'string',
    valueHint: 'NAME',
    description: 'A policy that binds all their keys',
    saved: ({ policy_name }) => policy_name,
  },
  servers: {
    type: 'string',
    valueHint: 'a,b',
    description: 'The only servers that their keys may use',
    saved: ({ server_names }) => server_names,
  },
  budget: { ...LIMIT_FLAGS.budget, description: 'The most that all their keys may spend together' },
  rate: { ...LIMIT_FLAGS.rate, description: 'The most calls that all their keys may make in a minute' },
} as const satisfies Settings<PersonView>

type PersonInput = Omit<z.input<typeof editPerson.input>, 'id' | 'name'>

export function readPersonFlags(args: Values<typeof PERSON_FLAGS>, readLimitFlags = readLimits): PersonInput {
  const limits = given(readLimitFlags({ budget: args.budget, rate: args.rate }))
  const role = args.role as Role | undefined
  return { role, email: args.email, policy_id: args.policy, server_ids: readList(args.servers), ...limits }
}
