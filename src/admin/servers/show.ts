import { byRef, noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { type DiffLine, definitionDiff } from './definition-diff.ts'
import { registeredServer } from './registered.ts'
import { changedPins, type ServerView, serverView } from './view.ts'

export interface ToolChange {
  tool: string
  /** Null for a tool that is new. */
  accepted_fp: string | null
  seen_fp: string
  diff: DiffLine[]
}

export type ServerDetails = ServerView & { changes: ToolChange[] }

export const listServers = operation({
  summary: 'List the servers',
  roles: AUDITORS,
  input: noInput,
  run: async ({ store }): Promise<{ data: ServerView[] }> => ({
    data: await Promise.all((await store.servers.registered()).map((server) => serverView(store, server))),
  }),
})

export const showServer = operation({
  summary: 'Show a server, with a diff of each tool definition that has changed',
  roles: AUDITORS,
  input: byRef,
  async run({ store }, { id }): Promise<ServerDetails> {
    const server = await registeredServer(store, id)
    const changes = (await changedPins(store, server)).map(({ tool, accepted_fp, accepted, seen_fp, seen }) => ({
      tool,
      accepted_fp,
      seen_fp,
      diff: definitionDiff(accepted, seen),
    }))
    return { ...(await serverView(store, server)), changes }
  },
})
