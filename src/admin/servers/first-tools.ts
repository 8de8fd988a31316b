/** An imported server that wants a login cannot be listed yet, so its allowlist is filled after the login. */
import { literalEntry } from '../../policy/tool-entries.ts'
import type { Store } from '../../store/store.ts'
import type { Admin } from '../operation.ts'
import { editServer } from './edit.ts'
import type { TriedServerView } from './findings.ts'

const ownerOf = (serverId: string): string => `${serverId}:awaits-tools`

export const awaitsTools = async (store: Store, serverId: string): Promise<boolean> =>
  (await store.vault.get(ownerOf(serverId))) === true

export const awaitTools = (store: Store, serverId: string): Promise<void> =>
  store.change(({ store }) => store.vault.set(ownerOf(serverId), true))

/** An allowlist that the operator has set meanwhile stands. */
export async function adoptFirstTools(admin: Admin, server: TriedServerView): Promise<TriedServerView> {
  const { store } = admin
  const { id, test } = server
  if (!test || !(await awaitsTools(store, id))) return server
  const isUntouched = (await store.servers.byId(id))?.rules.allowed_tools?.length === 0
  const edited = isUntouched ? await editServer(admin, { id, allowed_tools: test.tools.map(literalEntry) }) : server
  await store.change(({ store }) => store.vault.delete(ownerOf(id)))
  return {
    ...server,
    allowed_tools: edited.allowed_tools,
    test: isUntouched ? { ...test, permitted: test.tools } : test,
  }
}
