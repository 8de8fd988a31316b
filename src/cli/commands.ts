import type { CommandTree } from './command.ts'

/** Every command, in the order of the help. */
export const COMMANDS: CommandTree = {
  serve: ['Run the gateway', async () => (await import('./serve.ts')).serve],
  approvals: [
    'Decide the calls that wait for a person',
    {
      list: ['List the waiting calls', async () => (await import('./approvals.ts')).list],
      show: ['Show a waiting call with its whole arguments', async () => (await import('./approvals.ts')).show],
      approve: ['Let a waiting call run, once', async () => (await import('./approvals.ts')).approve],
      deny: ['Refuse a waiting call', async () => (await import('./approvals.ts')).deny],
      watch: ['Ask about each call as it arrives', async () => (await import('./approvals-watch.ts')).watch],
    },
  ],
  receipts: [
    'Read, export and verify the signed ledger',
    {
      list: ['List records, newest first', async () => (await import('./receipts.ts')).list],
      show: ['Show a record and the rules it was made under', async () => (await import('./receipts.ts')).show],
      signer: ['Print the public key that signs new records', async () => (await import('./receipts.ts')).signer],
      export: ['Write records as signed JSON Lines', async () => (await import('./receipts-export.ts')).receiptsExport],
      verify: ['Check receipts or an export', async () => (await import('./receipts-verify.ts')).receiptsVerify],
    },
  ],
  usage: ['Sum up calls and cost', async () => (await import('./usage.ts')).usage],
  audit: ['Print the ledger as events in JSON Lines', async () => (await import('./audit.ts')).audit],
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
