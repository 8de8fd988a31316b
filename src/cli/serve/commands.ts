import type { CommandTree } from '../frame/command.ts'

export const SERVE_COMMANDS: CommandTree = {
  serve: ['Run the gateway', async () => (await import('./serve.ts')).serve],
}
