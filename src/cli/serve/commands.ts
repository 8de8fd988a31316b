import type { CommandTree } from '../frame/command.ts'

export const SERVE_COMMANDS: CommandTree = {
  serve: ['Run the gateway', async () => (await import('./serve.ts')).serve],
  tail: ['Show calls and refusals as they happen', async () => (await import('./tail.ts')).tail],
}
