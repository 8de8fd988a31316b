import type { CommandTree } from '../frame/command.ts'

export const PEOPLE_COMMANDS: CommandTree = {
  people: [
    'Let a team use the gateway, each with a role',
    {
      add: ['Add a person', async () => (await import('./people.ts')).add],
      list: ['List the people and what they have spent', async () => (await import('./people.ts')).list],
      show: ['Show a person', async () => (await import('./people.ts')).show],
      edit: ['Change the role or bounds of a person', async () => (await import('./people.ts')).edit],
      remove: ['End the keys, sign-ins and credentials of a person', async () => (await import('./people.ts')).remove],
    },
  ],
  sso: [
    "Let people sign in with the team's OpenID Connect provider",
    {
      set: ['Choose the provider', async () => (await import('../sign-in/sso.ts')).set],
      show: ['Show the provider and the redirect URI', async () => (await import('../sign-in/sso.ts')).show],
      remove: ['Stop using the provider', async () => (await import('../sign-in/sso.ts')).remove],
    },
  ],
  portal: ['Print a one-time link to the web portal', async () => (await import('../sign-in/portal.ts')).portal],
  session: ['Print a token for the admin API', async () => (await import('../sign-in/session.ts')).session],
}
