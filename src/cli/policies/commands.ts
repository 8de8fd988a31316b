import type { CommandTree } from '../frame/command.ts'

export const POLICY_COMMANDS: CommandTree = {
  policies: [
    'Name rules for several keys to follow',
    {
      create: ['Make a policy', async () => (await import('./create.ts')).create],
      list: ['List the policies', async () => (await import('./list.ts')).list],
      show: ['Show a policy', async () => (await import('./by-name.ts')).show],
      edit: ['Change a policy', async () => (await import('./edit.ts')).edit],
      check: ['Say what would happen to a call', async () => (await import('./check.ts')).check],
      suggest: [
        'Suggest the narrowest rules for what a key has done',
        async () => (await import('./suggest.ts')).suggest,
      ],
      remove: ['Remove a policy that no key has', async () => (await import('./by-name.ts')).remove],
    },
  ],
}
