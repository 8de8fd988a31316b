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
  ...SERVE_COMMANDS,
  ...SERVER_COMMANDS,
  ...KEY_COMMANDS,
  ...POLICY_COMMANDS,
  ...MANDATE_COMMANDS,
  ...APPROVAL_COMMANDS,
  pause: ['Refuse every call, and end those in flight', async () => (await import('./kill-switch.ts')).pause],
  resume: ['Let calls through again', async () => (await import('./kill-switch.ts')).resume],
  ...PEOPLE_COMMANDS,
  ...RUN_COMMANDS,
  connect: ['Bridge a client on stdio to a gateway', async () => (await import('./connect/connect.ts')).connect],
  ...LEDGER_COMMANDS,
  ...UPKEEP_COMMANDS,
}
