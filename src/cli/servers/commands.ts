import type { CommandTree } from '../frame/command.ts'

export const SERVER_COMMANDS: CommandTree = {
  servers: [
    'Register and manage MCP servers',
    {
      add: ['Register a server, by URL or as a command', async () => (await import('./add.ts')).add],
      list: ['List the servers and their health', async () => (await import('./list.ts')).list],
      show: ['Show a server and any changed tool definitions', async () => (await import('./show.ts')).show],
      edit: ['Change a server', async () => (await import('./edit.ts')).edit],
      enable: ['Let calls reach a server again', async () => (await import('./enable.ts')).enable],
      disable: ['Refuse every call to a server', async () => (await import('./enable.ts')).disable],
      test: ['Connect to a server and list its tools', async () => (await import('./test.ts')).test],
      logs: ["Show a local server's standard error", async () => (await import('./logs.ts')).logs],
      login: ['Log in to a server with OAuth', async () => (await import('./login.ts')).login],
      accept: ['Accept changed tool definitions', async () => (await import('./accept.ts')).accept],
      remove: ['Remove a server and its credentials', async () => (await import('./remove.ts')).remove],
      import: ["Add the servers of a client's config", async () => (await import('../setup/import.ts')).importServers],
    },
  ],
}
