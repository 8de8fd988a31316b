import type { CommandTree } from '../frame/command.ts'

export const KEY_COMMANDS: CommandTree = {
  keys: [
    'Make and manage API keys for agents',
    {
      create: ['Make a key', async () => (await import('./create.ts')).create],
      list: ['List the keys and what they have spent', async () => (await import('./list.ts')).list],
      show: ['Show a key', async () => (await import('./by-name.ts')).show],
      access: [
        'List the tools that a key may call, under all its rules',
        async () => (await import('./access.ts')).access,
      ],
      edit: ['Change the limits or rules of a key', async () => (await import('./edit.ts')).edit],
      reset: ['Reset the circuit breaker and flow state of a key', async () => (await import('./by-name.ts')).reset],
      rotate: ['Give a key a new secret', async () => (await import('./by-name.ts')).rotate],
      revoke: ['Revoke a key and those under it', async () => (await import('./by-name.ts')).revoke],
    },
  ],
}
