import { z } from 'zod'
import { Problem } from '../../problem.ts'
import { newId } from '../../store/ids.ts'
import { SERVER_LOGS } from '../../upstream/stdio/logs-of-store.ts'
import type { LogLine } from '../../upstream/stdio/server-log.ts'
import { change } from '../change.ts'
import { ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { registeredServer } from './registered.ts'
import { storedTarget } from './target.ts'

/** A viewing that goes on for longer is recorded again. */
const VIEWING_MS = 3_600_000

export interface ServerLogView {
  /** Oldest first. */
  lines: (LogLine & { node_id: string })[]
  /** Give it back to get only what has come since. */
  cursor: string
  warnings: string[]
}

/** The viewings that this process has recorded, with their ends. Following one adds no record. */
const viewings = new Map<string, number>()

/** A viewing's id, and how far it has read in each process. */
const CURSOR = /^(view_\w+)((?:\.\w+-\d+)*)$/

export const viewServerLog = operation({
  summary: "Show the latest standard error of a stdio server's processes, without credentials. The viewing is recorded",
  input: z.strictObject({
    id: ref,
    cursor: z.string().max(65_536).regex(CURSOR, 'must be the cursor of an earlier answer').optional(),
  }),
  async run(admin, { id, cursor = '' }): Promise<ServerLogView> {
    const { store, actor } = admin
    const server = await registeredServer(store, id)
    if ((await storedTarget(store, server))?.transport === 'http') {
      throw new Problem('conflict', `"${server.name}" is not a local command, so its log is kept where it runs.`)
    }
    const [, viewingId = newId('view'), read = ''] = CURSOR.exec(cursor) ?? []
    const viewing = `${viewingId} ${server.id} ${actor}`
    for (const [each, end] of viewings) if (end < performance.now()) viewings.delete(each)
    if (!viewings.has(viewing)) {
      await change(admin, ({ record }) => record({ action: 'server.logs', subject: server.id, server_id: server.id }))
      viewings.set(viewing, performance.now() + VIEWING_MS)
    }

    const positions = new Map([...read.matchAll(/(\w+)-(\d+)/g)].map(([, process, at]) => [process, Number(at)]))
    const { replies, silent } = await store.peers.askAll(SERVER_LOGS, {
      serverId: server.id,
      after: Object.fromEntries(positions),
    })
    const reached = [
      ...replies.map(({ process, reply }) => `.${process.id}-${reply.position}`),
      ...silent.map((process) => `.${process.id}-${positions.get(process.id) ?? 0}`),
    ]
    const lines = replies.flatMap(({ process: { node_id }, reply }) =>
      reply.lines.map((line) => ({ ...line, node_id })),
    )
    return {
      lines: lines.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
      cursor: viewingId + reached.join(''),
      warnings: silent.map(({ pid, host }) => `Process ${pid} on ${host} did not answer, so its lines are missing.`),
    }
  },
})
