import type { CommandTree } from '../frame/command.ts'

export const MANDATE_COMMANDS: CommandTree = {
  mandates: [
    'Share one budget and allowlist among keys',
    {
      create: ['Make a mandate', async () => (await import('./create.ts')).create],
      list: ['List the mandates', async () => (await import('./list.ts')).list],
      show: ['Show a mandate', async () => (await import('./by-name.ts')).show],
      edit: ['Change a mandate', async () => (await import('./edit.ts')).edit],
      reset: ['Close the circuit breaker of a mandate', async () => (await import('./by-name.ts')).reset],
      revoke: ['Revoke a mandate and its keys', async () => (await import('./by-name.ts')).revoke],
    },
  ],
}
