import type { CommandTree } from '../frame/command.ts'

export const APPROVAL_COMMANDS: CommandTree = {
  approvals: [
    'Decide the calls that wait for a person',
    {
      list: ['List the waiting calls', async () => (await import('./decide.ts')).list],
      show: ['Show a waiting call with its whole arguments', async () => (await import('./decide.ts')).show],
      approve: ['Let a waiting call run, once or for a while', async () => (await import('./decide.ts')).approve],
      deny: ['Refuse a waiting call', async () => (await import('./decide.ts')).deny],
      standing: ['List the standing approvals', async () => (await import('./standing.ts')).list],
      withdraw: ['End a standing approval', async () => (await import('./standing.ts')).withdraw],
      watch: ['Ask about each call as it arrives', async () => (await import('./watch.ts')).watch],
      settings: ['Show or set times and webhook', async () => (await import('./settings.ts')).settings],
    },
  ],
}
