import type { CommandTree } from '../frame/command.ts'

export const RUN_COMMANDS: CommandTree = {
  run: ['Run an agent whose only way to its servers is the gate', async () => (await import('./run.ts')).run],
  validate: ['Check an Agentfile', async () => (await import('./validate.ts')).validate],
}
