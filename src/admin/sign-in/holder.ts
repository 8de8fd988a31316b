import type { TokenScope } from '../../store/registry/admin-tokens.ts'
import type { Store } from '../../store/store.ts'
import type { Admin } from '../operation.ts'

/** Who holds this token, if it is a current one of this scope. A person's role is read now, not when it was issued. */
export async function holderOf(store: Store, token: string, scope: TokenScope): Promise<Admin | undefined> {
  const found = token ? await store.adminTokens.find(token) : undefined
  if (found?.scope !== scope) return undefined
  if (found.person_id === null) return { store, actor: scope === 'admin' ? 'api' : 'portal', isLocal: false }
  const person = await store.people.byId(found.person_id)
  return person?.ended_at === null ? { store, actor: person.name, isLocal: false, person } : undefined
}
