import type { Entity } from '../../store/registry/entities.ts'
import { noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import { EVERYONE, ownerScope, type Role } from '../roles.ts'
import { type PersonView, personViews } from './view.ts'

type Named = Pick<Entity, 'id' | 'name'>

export interface Me {
  role: Role
  /** Null for the anonymous administrator. */
  person: PersonView | null
  /** What a key of theirs can be given. */
  servers: Named[]
  policies: Named[]
  has_people: boolean
  /** Whether any server takes each person's own account. */
  has_accounts: boolean
}

const named = ({ id, name }: Named): Named => ({ id, name })

export const showMe = operation({
  summary: 'Say who the caller is, and what bounds their keys',
  roles: EVERYONE,
  input: noInput,
  async run(admin): Promise<Me> {
    const { store } = admin
    const people = await store.people.live()
    const [person = null] = await personViews(
      store,
      people.filter(({ id }) => id === admin.person?.id),
    )
    const isShut = ownerScope(admin) !== undefined && !person?.may_make_keys
    const servers = (await store.servers.registered()).filter(({ id }) => person?.server_ids?.includes(id) ?? true)
    const policies = (await store.policies.live()).filter(({ key_id }) => key_id === null)
    return {
      role: person?.role ?? 'admin',
      person,
      servers: isShut ? [] : servers.map(named),
      policies: isShut ? [] : policies.map(named),
      has_people: people.length > 0,
      has_accounts: person !== null && person.role !== 'auditor' && servers.some(({ per_person }) => per_person),
    }
  },
})
