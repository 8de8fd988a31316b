/** Who may run an operation. An admin may run all; any other role, only those whose `roles` name it. */
import { Problem } from '../problem.ts'
import type { Person } from '../store/registry/entities.ts'

export type Role = Person['role']

export type ActingPerson = Pick<Person, 'id' | 'name' | 'role'>

interface Acting {
  person?: ActingPerson
}

export const AUDITORS: Role[] = ['auditor']
export const APPROVERS: Role[] = ['approver']
/** An operation that is open to these keeps to `ownerScope`. */
export const KEY_OWNERS: Role[] = ['approver', 'member']
export const EVERYONE: Role[] = [...AUDITORS, ...KEY_OWNERS]

export function checkRole({ person }: Acting, roles: Role[] = []): void {
  if (!person || person.role === 'admin' || roles.includes(person.role)) return
  throw new Problem('forbidden', `The role of ${person.name} is ${person.role}, which may not do this. Ask an admin.`)
}

/** A member or approver needs some bound first, or a key of their making could do anything. */
export function mayMakeKeys({ role, policy_id, server_ids, limits }: Person): boolean {
  const isBounded = policy_id !== null || server_ids !== null || Object.keys(limits.budgets).length > 0
  return role === 'admin' || (KEY_OWNERS.includes(role) && isBounded)
}

/** The person to whose own keys, calls and accounts the caller is confined. Admins and auditors see everyone's. */
export const ownerScope = ({ person }: Acting): string | undefined =>
  person && KEY_OWNERS.includes(person.role) ? person.id : undefined
