import { type Restored, restoreBackup } from '../../store/upkeep/restore.ts'
import { type Command, command } from '../frame/command.ts'
import { cliActor } from '../frame/invoke.ts'
import { withProgress } from '../terminal/progress.ts'

function account(restored: Restored): string {
  const { backup_seq, abandoned_seq, still_revoked, new_signer, new_master_key, replaced_store } = restored
  const servers = restored.servers_to_enter_again
  const lines = [
    `Restored the ledger through record ${backup_seq}. Record ${backup_seq + 1} marks the restore.`,
    'Servers, keys and rules are as they were at the backup.',
    abandoned_seq === null
      ? 'WARNING: there was no readable store of this chain to compare with. Keys revoked since the backup work again, ' +
        'and what was spent since is forgotten. Check "sablegw keys list" before you serve.'
      : `The replaced chain ran to record ${abandoned_seq}. Its revocations and spending still count.`,
    still_revoked.length > 0 && `Still revoked: ${still_revoked.join(', ')}.`,
    restored.paused && 'The gateway is paused; "sablegw resume" ends that.',
    replaced_store && `The replaced store is kept as ${replaced_store}.`,
    new_signer && `New records are signed by a new key, ${new_signer}.`,
    new_master_key && `Made the master key ${new_master_key}. Keep a copy.`,
    restored.secrets_lost && 'All that the lost key sealed is gone: addresses, commands, credentials and webhooks.',
    servers.length > 0 && `Enter these servers again with "sablegw servers edit": ${servers.join(', ')}.`,
    'Admin tokens, metrics tokens and portal sign-ins have ended.',
  ]
  return lines.filter(Boolean).join('\n')
}

export const restore: Command = command({
  args: {
    file: { type: 'positional', description: 'A backup, or a store that an earlier restore kept aside' },
    'new-master-key': { type: 'boolean', description: 'The master key is lost: keep all that it did not seal' },
  },
  async run({ args, home, show }) {
    const options = { actor: cliActor(), newMasterKey: args['new-master-key'] === true }
    const restoring = withProgress('Checking the backup', (onProgress) =>
      restoreBackup(home, args.file, { ...options, onProgress }),
    )
    show(await restoring, account)
  },
})
