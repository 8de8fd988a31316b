import type { CommandTree } from './frame/command.ts'

/** Every command, in the order of the help. */
export const COMMANDS: CommandTree = {
  serve: ['Run the gateway', async () => (await import('./serve/serve.ts')).serve],
  servers: [
    'Register and manage MCP servers',
    {
      add: ['Register a server, by URL or as a command', async () => (await import('./servers/add.ts')).add],
      list: ['List the servers and their health', async () => (await import('./servers/list.ts')).list],
      show: ['Show a server and any changed tool definitions', async () => (await import('./servers/show.ts')).show],
      edit: ['Change a server', async () => (await import('./servers/edit.ts')).edit],
      enable: ['Let calls reach a server again', async () => (await import('./servers/enable.ts')).enable],
      disable: ['Refuse every call to a server', async () => (await import('./servers/enable.ts')).disable],
      test: ['Connect to a server and list its tools', async () => (await import('./servers/test.ts')).test],
      login: ['Log in to a server with OAuth', async () => (await import('./servers/login.ts')).login],
      accept: ['Accept changed tool definitions', async () => (await import('./servers/accept.ts')).accept],
      remove: ['Remove a server and its credentials', async () => (await import('./servers/remove.ts')).remove],
      import: ["Add the servers of a client's config", async () => (await import('./setup/import.ts')).importServers],
    },
  ],
  keys: [
    'Make and manage API keys for agents',
    {
      create: ['Make a key', async () => (await import('./keys/create.ts')).create],
      list: ['List the keys and what they have spent', async () => (await import('./keys/list.ts')).list],
      show: ['Show a key', async () => (await import('./keys/by-name.ts')).show],
      edit: ['Change the limits or rules of a key', async () => (await import('./keys/edit.ts')).edit],
      reset: ['Close the circuit breaker of a key', async () => (await import('./keys/by-name.ts')).reset],
      revoke: ['Revoke a key and those under it', async () => (await import('./keys/by-name.ts')).revoke],
    },
  ],
  policies: [
    'Name rules for several keys to follow',
    {
      create: ['Make a policy', async () => (await import('./policies/create.ts')).create],
      list: ['List the policies', async () => (await import('./policies/list.ts')).list],
      show: ['Show a policy', async () => (await import('./policies/by-name.ts')).show],
      edit: ['Change a policy', async () => (await import('./policies/edit.ts')).edit],
      check: ['Say what would happen to a call', async () => (await import('./policies/check.ts')).check],
      remove: ['Remove a policy that no key has', async () => (await import('./policies/by-name.ts')).remove],
    },
  ],
  mandates: [
    'Share one budget and allowlist among keys',
    {
      create: ['Make a mandate', async () => (await import('./mandates/create.ts')).create],
      list: ['List the mandates', async () => (await import('./mandates/list.ts')).list],
      show: ['Show a mandate', async () => (await import('./mandates/by-name.ts')).show],
      edit: ['Change a mandate', async () => (await import('./mandates/edit.ts')).edit],
      reset: ['Close the circuit breaker of a mandate', async () => (await import('./mandates/by-name.ts')).reset],
      revoke: ['Revoke a mandate and its keys', async () => (await import('./mandates/by-name.ts')).revoke],
    },
  ],
  pause: ['Refuse every call, and end those in flight', async () => (await import('./kill-switch.ts')).pause],
  resume: ['Let calls through again', async () => (await import('./kill-switch.ts')).resume],
  portal: ['Print a one-time link to the web portal', async () => (await import('./sign-in/portal.ts')).portal],
  session: ['Print a token for the admin API', async () => (await import('./sign-in/session.ts')).session],
  run: ['Run an agent whose only way to its servers is the gate', async () => (await import('./run/run.ts')).run],
  validate: ['Check an Agentfile', async () => (await import('./run/validate.ts')).validate],
  approvals: [
    'Decide the calls that wait for a person',
    {
      list: ['List the waiting calls', async () => (await import('./approvals/decide.ts')).list],
      show: ['Show a waiting call with its whole arguments', async () => (await import('./approvals/decide.ts')).show],
      approve: ['Let a waiting call run, once', async () => (await import('./approvals/decide.ts')).approve],
      deny: ['Refuse a waiting call', async () => (await import('./approvals/decide.ts')).deny],
      watch: ['Ask about each call as it arrives', async () => (await import('./approvals/watch.ts')).watch],
      settings: ['Show or set times and webhook', async () => (await import('./approvals/settings.ts')).settings],
    },
  ],
  receipts: [
    'Read, export and verify the signed ledger',
    {
      list: ['List records, newest first', async () => (await import('./ledger/receipts.ts')).list],
      show: ['Show a record and the rules it was made under', async () => (await import('./ledger/receipts.ts')).show],
      signer: [
        'Print the public key that signs new records',
        async () => (await import('./ledger/receipts.ts')).signer,
      ],
      export: ['Write records as signed JSON Lines', async () => (await import('./ledger/export.ts')).receiptsExport],
      verify: ['Check receipts or an export', async () => (await import('./ledger/verify.ts')).receiptsVerify],
    },
  ],
  connect: ['Bridge a client on stdio to a gateway', async () => (await import('./connect/connect.ts')).connect],
  usage: ['Sum up calls and cost', async () => (await import('./ledger/usage.ts')).usage],
  audit: ['Print the ledger as events in JSON Lines', async () => (await import('./ledger/audit.ts')).audit],
  backup: ['Copy the store to one file, while it is in use', async () => (await import('./upkeep/backup.ts')).backup],
  restore: ['Replace the store with a backup', async () => (await import('./upkeep/restore.ts')).restore],
  prune: ['Remove old records, keeping their totals', async () => (await import('./upkeep/prune.ts')).prune],
  rotate: [
    'Replace the signing key or the master key',
    {
      'signing-key': ['Sign new records with a new key', async () => (await import('./upkeep/rotate.ts')).signingKey],
      'master-key': ['Seal the store with a new key', async () => (await import('./upkeep/rotate.ts')).masterKey],
    },
  ],
  doctor: ['Check the home, the ledger and the servers', async () => (await import('./upkeep/doctor.ts')).doctor],
}
