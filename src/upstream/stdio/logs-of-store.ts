import type { Topic } from '../../store/peers/peers.ts'
import type { Store } from '../../store/store.ts'
import { type LogLine, ServerLog } from './server-log.ts'

interface LogRequest {
  serverId: string
  /** By process, the position up to which the asker has read. */
  after: Record<string, number>
}

export const SERVER_LOGS: Topic<LogRequest, { position: number; lines: LogLine[] }> = { name: 'server-logs' }

const logsByStore = new WeakMap<Store, Map<string, ServerLog>>()

/** The log that this process keeps of a server. Other processes can ask for it. */
export function serverLog(store: Store, serverId: string): ServerLog {
  const logs = logsByStore.get(store) ?? offerLogs(store)
  const log = logs.get(serverId) ?? new ServerLog()
  logs.set(serverId, log)
  return log
}

function offerLogs(store: Store): Map<string, ServerLog> {
  store.peers.answer(SERVER_LOGS, ({ serverId, after }) => {
    const log = serverLog(store, serverId)
    return { position: log.position, lines: log.linesAfter(after[store.presence.id] ?? 0) }
  })
  const logs = new Map<string, ServerLog>()
  logsByStore.set(store, logs)
  return logs
}
