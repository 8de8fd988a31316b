import { createKey, editKey, listKeys, revokeKey } from '../../admin/keys/operations.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import {
  createMandate,
  editMandate,
  listMandates,
  type MandateView,
  revokeMandate,
} from '../../admin/mandates/operations.ts'
import type { Admin } from '../../admin/operation.ts'
import { addPerson, editPerson, listPeople, removePerson } from '../../admin/people/operations.ts'
import type { PersonView } from '../../admin/people/view.ts'
import {
  createPolicy,
  editPolicy,
  listPolicies,
  type PolicyView,
  removePolicy,
} from '../../admin/policies/operations.ts'
import { readDuration } from '../flags/values.ts'
import { KEY_FLAGS, NEW_KEY_FLAGS, readKeyFlags } from '../keys/flags.ts'
import { PERSON_FLAGS, readPersonFlags } from '../people/flags.ts'
import { FLOW_FLAG, RULE_FLAGS, readRules } from '../rules/flags.ts'
import { LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'
import { type Section, section } from './section.ts'
import { SERVERS } from './servers.ts'

const POLICY_FLAGS = { ...RULE_FLAGS, ...FLOW_FLAG }

/** Between reading a file and making what it names. */
const CREATION_DELAY_MS = 60_000

/** A duration counts from when the thing was made, or each `apply` would put its end off. */
function withFixedExpiry<Args extends { expires: string | undefined }>(
  args: Args,
  current: { created_at: string; expires_at: string | null } | undefined,
): Args {
  if (!current || !args.expires || !/^[\d.]+[a-z]+$/.test(args.expires)) return args
  const end = Date.parse(current.created_at) + readDuration('expires', args.expires)
  const isAsMade = current.expires_at !== null && Math.abs(end - Date.parse(current.expires_at)) < CREATION_DELAY_MS
  return { ...args, expires: isAsMade ? current.expires_at : new Date(end).toISOString() }
}

/** Delegated keys, and those of runs and of clients that signed in, come and go by themselves. */
async function operatorKeys(admin: Admin): Promise<KeyView[]> {
  const { data } = await listKeys(admin, {})
  return data.filter((key) => !(key.revoked_at ?? key.parent_id ?? key.run_id ?? key.client_id))
}

/** In the order in which they are made, since each may name those before it. */
export const SECTIONS: Record<string, Section> = {
  servers: SERVERS,
  policies: section<PolicyView, typeof POLICY_FLAGS>({
    flags: POLICY_FLAGS,
    list: async (admin) => (await listPolicies(admin, {})).data,
    read: readRules,
    create: createPolicy,
    edit: editPolicy,
    remove: removePolicy,
  }),
  mandates: section<MandateView, typeof LIMIT_FLAGS & typeof POLICY_FLAGS>({
    flags: { ...LIMIT_FLAGS, ...POLICY_FLAGS },
    list: async (admin) => (await listMandates(admin, {})).data.filter(({ revoked_at }) => revoked_at === null),
    read: (args, { current }) => ({ ...readLimits(withFixedExpiry(args, current)), ...readRules(args) }),
    create: createMandate,
    edit: editMandate,
    remove: revokeMandate,
  }),
  people: section<PersonView, typeof PERSON_FLAGS>({
    flags: PERSON_FLAGS,
    list: async (admin) => (await listPeople(admin, {})).data,
    read: (args) => readPersonFlags(args),
    create: addPerson,
    edit: editPerson,
    remove: removePerson,
  }),
  keys: section({
    flags: { ...NEW_KEY_FLAGS, ...KEY_FLAGS },
    // A key's view shows the rules of its policy.
    applies: (flag, key) => key.policy_id === null || !(flag in POLICY_FLAGS),
    list: operatorKeys,
    read: (args, { current }) => ({
      mandate_id: args.mandate,
      owner: args.owner,
      ...readKeyFlags(withFixedExpiry(args, current)),
      ...readRules(args),
    }),
    create: createKey,
    fixed: ['mandate_id', 'owner'],
    edit: editKey,
    remove: revokeKey,
  }),
}
