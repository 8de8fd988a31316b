import type { Meter } from '../../policy/spending.ts'
import type { Person } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { mayMakeKeys, type Role } from '../roles.ts'
import { type LimitsView, limitsView } from '../rules/limits.ts'
import { versionOf } from '../version.ts'

/** The policy, servers and limits bound all of the person's keys together. */
export interface PersonView extends LimitsView {
  id: string
  name: string
  version: string
  role: Role
  email: string | null
  policy_id: string | null
  policy_name: string | null
  server_ids: string[] | null
  server_names: string[] | null
  /** And so connect a client by signing in. */
  may_make_keys: boolean
  created_at: string
}

export async function personViews(store: Store, people: Person[]): Promise<PersonView[]> {
  const policies = await store.policies.byIds(people.flatMap(({ policy_id }) => policy_id ?? []))
  const meters = await store.meters.readMany(people.map(({ id }) => id))
  const registered = await store.servers.registered()
  return people.map((person, index) => {
    const { id, name, role, email, policy_id, server_ids, limits, created_at } = person
    const servers = server_ids && registered.filter((server) => server_ids.includes(server.id))
    return {
      id,
      name,
      version: versionOf(person),
      role,
      email,
      policy_id,
      policy_name: (policy_id && policies.get(policy_id)?.name) ?? null,
      server_ids: servers?.map((server) => server.id) ?? null,
      server_names: servers?.map((server) => server.name) ?? null,
      ...limitsView({ limits, expires_at: null }, meters[index] as Meter),
      may_make_keys: mayMakeKeys(person),
      created_at,
    }
  })
}
