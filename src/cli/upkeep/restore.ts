import { type Restored, restoreBackup } from '../../store/upkeep/restore.ts'
import { type Command, command } from '../frame/command.ts'
import { cliActor } from '../frame/invoke.ts'
import { withProgress } from '../terminal/progress.ts'

function listed(names: string[]): string {
  return names.slice(0, 20).join(', ') + (names.length > 20 ? ` and ${names.length - 20} more` : '')
}

function account(restored: Restored): string {
  const abandoned_seq = restored.chains[0]?.abandoned_seq
  const { backup_seq, chains, still_revoked, still_disabled, still_tighter } = restored
  const { new_signer, new_master_key, replaced_store, servers_to_enter_again: servers } = restored
  const lines = [
    chains.length > 1
      ? `Restored the chains of ${chains.length} nodes. A record in each marks the restore.`
      : `Restored the ledger through record ${backup_seq}. Record ${backup_seq + 1} marks the restore.`,
    chains.length === 1 && abandoned_seq !== null && `The replaced chain ran to record ${abandoned_seq}.`,
    restored.compared
      ? 'What was revoked or spent since the backup still counts.'
      : 'WARNING: no readable store knows all that happened since the backup. Keys revoked since the backup work again, ' +
        'rules are as they were, and what was spent since is forgotten. Check "sablegw keys list" before you serve.',
    still_revoked.length > 0 && `Still revoked: ${listed(still_revoked)}.`,
    still_disabled.length > 0 &&
      `Disabled or removed since, and so disabled until "sablegw servers enable": ${listed(still_disabled)}.`,
    still_tighter.length > 0 &&
      `Not loosened to what the backup permits (--loosen does that): ${listed(still_tighter)}.`,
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
    loosen: { type: 'boolean', description: 'Put servers, rules and limits back even where they are tighter now' },
  },
  async run({ args, home, show }) {
    const options = { actor: cliActor(), newMasterKey: args['new-master-key'] === true, loosen: args.loosen === true }
    const restoring = withProgress('Checking the backup', (onProgress) =>
      restoreBackup(home, args.file, { ...options, onProgress }),
    )
    show(await restoring, account)
  },
})
