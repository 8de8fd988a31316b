import { notFound, Problem } from '../../problem.ts'
import type { Person, Server } from '../../store/registry/entities.ts'
import { referredBy } from '../fields.ts'
import type { Admin } from '../operation.ts'
import { ownerScope } from '../roles.ts'
import { registeredServer } from './registered.ts'

export interface AccountHolder {
  server: Server
  /** Undefined for the server's own credential. */
  person: Person | undefined
}

/** Whether a member may know of a server. A key that an admin made for them can reach only these too. */
export const isOpenTo = ({ server_ids }: Person, server: Server): boolean =>
  server.per_person === true && (server_ids?.includes(server.id) ?? true)

/** Whose account on which server an input means. A member can mean only their own; an admin does by default. */
export async function accountHolder(admin: Admin, input: { id: string; person?: string }): Promise<AccountHolder> {
  const { store } = admin
  const server = await registeredServer(store, input.id)
  const ownId = ownerScope(admin)
  if (ownId !== undefined) {
    const person = await store.people.resolveLive(ownId)
    if (!isOpenTo(person, server)) throw notFound('server', input.id)
    if (input.person === undefined || input.person === person.id || input.person === person.name)
      return { server, person }
    throw new Problem('forbidden', 'You can manage only your own accounts.')
  }
  if (input.person !== undefined && !server.per_person) {
    const cause = `All keys use the one credential of "${server.name}"`
    throw new Problem('conflict', `${cause}; make it per person first${admin.isLocal ? ' (--per-person)' : ''}.`)
  }
  const ref = input.person ?? (server.per_person ? admin.person?.id : undefined)
  return { server, person: ref ? await referredBy('person', () => store.people.resolveLive(ref)) : undefined }
}
