import { APPROVAL_COMMANDS } from './approvals/commands.ts'
import type { CommandTree } from './frame/command.ts'
import { KEY_COMMANDS } from './keys/commands.ts'
import { LEDGER_COMMANDS } from './ledger/commands.ts'
import { MANDATE_COMMANDS } from './mandates/commands.ts'
import { PEOPLE_COMMANDS } from './people/commands.ts'
import { POLICY_COMMANDS } from './policies/commands.ts'
import { RUN_COMMANDS } from './run/commands.ts'
import { SERVE_COMMANDS } from './serve/commands.ts'
import { SERVER_COMMANDS } from './servers/commands.ts'
import { UPKEEP_COMMANDS } from './upkeep/commands.ts'

/** Every command, in the order of the help. Each folder lists its own. */
export const COMMANDS: CommandTree = {
  setup: ["Move your clients' servers behind the gateway", async () => (await import('./setup/setup.ts')).setup],
  ...SERVE_COMMANDS,
  service: [
    'Run the gateway at login',
    {
      install: [
        'Start it now and at each login, with these flags',
        async () => (await import('./service/service.ts')).install,
      ],
      uninstall: ['Stop it, and start it no more', async () => (await import('./service/service.ts')).uninstall],
    },
  ],
  status: ['Show how the gateway stands', async () => (await import('./status.ts')).status],
  call: ['Call a tool as a key would', async () => (await import('./call.ts')).call],
  ...SERVER_COMMANDS,
  ...KEY_COMMANDS,
  ...POLICY_COMMANDS,
  ...MANDATE_COMMANDS,
  ...APPROVAL_COMMANDS,
  config: [
    'Keep the set-up in a file',
    {
      export: [
        'Print the set-up as YAML, without secrets',
        async () => (await import('./config/config.ts')).exportConfig,
      ],
      diff: ['Show what applying a file would change', async () => (await import('./config/config.ts')).diff],
      apply: ['Make the set-up match a file, all or nothing', async () => (await import('./config/config.ts')).apply],
      schema: ["Print the file's JSON Schema, for editors", async () => (await import('./config/config.ts')).schema],
    },
  ],
  pause: ['Refuse every call, and end those in flight', async () => (await import('./kill-switch.ts')).pause],
  resume: ['Let calls through again', async () => (await import('./kill-switch.ts')).resume],
  ...PEOPLE_COMMANDS,
  ...RUN_COMMANDS,
  connect: ['Bridge a client on stdio to a gateway', async () => (await import('./connect/connect.ts')).connect],
  ...LEDGER_COMMANDS,
  ...UPKEEP_COMMANDS,
  completions: [
    "Print a shell's completion script",
    async () => (await import('./completions.ts')).completionsOf(COMMANDS),
  ],
}
