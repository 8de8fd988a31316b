import { change } from '../change.ts'
import { byRef } from '../fields.ts'
import { operation } from '../operation.ts'
import { registeredServer } from './registered.ts'
import { scrubSecrets } from './scrub.ts'

export const removeServer = operation({
  summary: 'Remove a server and destroy its credentials. Its receipts stay',
  input: byRef,
  async run(admin, { id }): Promise<{ id: string; name: string; removed: true; warnings: string[] }> {
    const { store } = admin
    const removed = await change(admin, async ({ store, record }) => {
      const server = await store.servers.end(await registeredServer(store, id))
      await record({ action: 'server.remove', subject: server.id, server_id: server.id })
      return server
    })
    return { id: removed.id, name: removed.name, removed: true, warnings: await scrubSecrets(store) }
  },
})
