/** Who may run an operation. An admin may run all; any other role, only those whose `roles` name it. */
import { Problem } from '../problem.ts'

export type Role = 'admin' | 'approver' | 'auditor' | 'member'

export interface ActingPerson {
  id: string
  name: string
  role: Role
}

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

/** The person to whose own keys, calls and accounts the caller is confined. Admins and auditors see everyone's. */
export const ownerScope = ({ person }: Acting): string | undefined =>
  person && KEY_OWNERS.includes(person.role) ? person.id : undefined
