import type { CommandTree } from './command.ts'

/** Every command, in the order of the help. */
export const COMMANDS: CommandTree = {
  serve: ['Run the gateway', async () => (await import('./serve.ts')).serve],
}
