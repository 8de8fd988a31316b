import type { CommandTree } from '../frame/command.ts'

export const UPKEEP_COMMANDS: CommandTree = {
  backup: ['Copy the store to one file, while it is in use', async () => (await import('./backup.ts')).backup],
  restore: ['Replace the store with a backup', async () => (await import('./restore.ts')).restore],
  prune: ['Remove old records, keeping their totals', async () => (await import('./prune.ts')).prune],
  rotate: [
    'Replace the signing key or the master key',
    {
      'signing-key': ['Sign new records with a new key', async () => (await import('./rotate.ts')).signingKey],
      'master-key': ['Seal the store with a new key', async () => (await import('./rotate.ts')).masterKey],
    },
  ],
  doctor: ['Check the home, the ledger and the servers', async () => (await import('./doctor.ts')).doctor],
}
