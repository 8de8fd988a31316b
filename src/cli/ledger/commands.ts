import type { CommandTree } from '../frame/command.ts'

export const LEDGER_COMMANDS: CommandTree = {
  receipts: [
    'Read, export and verify the signed ledger',
    {
      list: ['List records, newest first', async () => (await import('./receipts.ts')).list],
      show: ['Show a record and the rules it was made under', async () => (await import('./receipts.ts')).show],
      signer: ['Print the public key that signs new records', async () => (await import('./receipts.ts')).signer],
      export: ['Write records as signed JSON Lines', async () => (await import('./export.ts')).receiptsExport],
      verify: ['Check receipts or an export', async () => (await import('./verify.ts')).receiptsVerify],
    },
  ],
  usage: ['Sum up calls and cost', async () => (await import('./usage.ts')).usage],
  runs: ['List the runs of agents, with their cost and outcome', async () => (await import('./runs.ts')).runs],
  audit: ['Print the ledger as events in JSON Lines', async () => (await import('./audit.ts')).audit],
}
