import type { Server } from '../../store/registry/entities.ts'
import { removeSandboxCache } from '../../upstream/stdio/sandboxed.ts'
import { change } from '../change.ts'
import { byRef } from '../fields.ts'
import { operation } from '../operation.ts'
import { checkVersion } from '../version.ts'
import { registeredServer } from './registered.ts'
import { scrubSecrets } from './scrub.ts'
import { serverVersion } from './view.ts'

/** It can be part of a larger change. */
export const endServer = operation({
  summary: 'Remove a server from the store',
  input: byRef,
  run: (admin, { id }): Promise<Server> =>
    change(admin, async ({ store, record }) => {
      const server = await registeredServer(store, id)
      checkVersion(admin, serverVersion(server))
      await record({ action: 'server.remove', subject: server.id, server_id: server.id })
      store.afterCommit(() => removeSandboxCache(store.home, server.id))
      return store.servers.end(server)
    }),
})

export const removeServer = operation({
  summary: 'Remove a server and destroy its credentials. Its receipts stay',
  input: byRef,
  async run(admin, input): Promise<{ id: string; name: string; removed: true; warnings: string[] }> {
    const { id, name } = await endServer(admin, input)
    return { id, name, removed: true, warnings: await scrubSecrets(admin.store) }
  },
})
