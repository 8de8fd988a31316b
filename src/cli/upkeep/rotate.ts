import { rotateMasterKey, rotateSigningKey } from '../../store/upkeep/rotation.ts'
import { type Command, command } from '../frame/command.ts'

export const signingKey: Command = command({
  async run({ admin, show }) {
    const { store, actor } = await admin()
    show(
      await rotateSigningKey(store, actor),
      ({ signer }) =>
        `New records are signed by ${signer}.\nOld ones still verify. Pass the new key on to whoever checks them.`,
    )
  },
})

export const masterKey: Command = command({
  async run({ home, admin, show }) {
    const { store, actor } = await admin()
    const retired = await rotateMasterKey(store, actor)
    show({ master_key: home.masterKeyFile, retired_key: retired ?? null }, ({ master_key }) =>
      [
        `The store is sealed with a new key, ${master_key}. Keep a copy, and make a new backup.`,
        ...(home.databaseUrl ? ['Every node needs the new key: copy the file to each.'] : []),
        `Earlier backups need the old key, ${retired ?? 'which is beside it'}. Delete it once they are gone.`,
      ].join('\n'),
    )
  },
})
