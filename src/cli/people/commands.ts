import type { CommandTree } from '../frame/command.ts'

export const PEOPLE_COMMANDS: CommandTree = {
  portal: ['Print a one-time link to the web portal', async () => (await import('../sign-in/portal.ts')).portal],
  session: ['Print a token for the admin API', async () => (await import('../sign-in/session.ts')).session],
}
